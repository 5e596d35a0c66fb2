package manifest

import (
	"strings"
	"testing"
	"testing/fstest"
)

var someDigest, otherDigest = strings.Repeat("a", 64), strings.Repeat("b", 64)

func contentWithArtifacts(t *testing.T, token string, lines ...string) Content {
	t.Helper()
	unit := "[Service]\nExecStart=/opt/app/run\nExecReload=/bin/true\n[X-Steward]\nOnChange=reload\nArtifact=" + strings.Join(lines, "\nArtifact=")
	repo, problems := Load(fstest.MapFS{"units/app.service": {Data: []byte(unit)}, "secrets/ci.age": {Data: []byte(token)}}, "")
	if repo == nil {
		t.Fatal(problems)
	}
	return repo.Render(repo.Units[0], Machine{})
}

func TestAnotherArtifactRestartsAndAnotherTokenDoesNot(t *testing.T) {
	line := "https://example.com/a%2Fb/app.tgz /opt/app token=secrets/ci.age sha256=" + someDigest
	old := contentWithArtifacts(t, armored, line)
	for want, next := range map[Effect][]Content{
		EffectNone:      {contentWithArtifacts(t, armored, "https://example.com/old /opt/old sha256="+otherDigest, "", strings.Replace(line, someDigest, strings.ToUpper(someDigest), 1))},
		EffectReinstall: {contentWithArtifacts(t, encrypt(t, "new", true), line)},
		EffectRestart: {
			contentWithArtifacts(t, armored, strings.Replace(line, someDigest, otherDigest, 1)),
			contentWithArtifacts(t, armored, strings.Replace(line, "app.tgz", "app-2.tgz", 1)),
			contentWithArtifacts(t, armored, ""),
		},
	} {
		for _, c := range next {
			if got := Diff(old, c); got != want {
				t.Errorf("%v gives %s, want %s", c.Artifacts, got, want)
			}
		}
	}
}

func TestAMachineGetsTheArtifactsOfItsArchitecture(t *testing.T) {
	all := contentWithArtifacts(t, armored,
		"https://example.com/x86.zip?v=1 /opt/app arch=amd64 sha256="+someDigest, "https://example.com/assets/7 /opt/app/ arch=arm64 sha256="+someDigest,
		"https://example.com/tool.jar /opt/tool.jar sha256="+someDigest).Artifacts
	for arch, address := range map[string]string{"amd64": "https://example.com/x86.zip?v=1", "arm64": "https://example.com/assets/7"} {
		own, unserved := all.For(arch)
		if len(own) != 2 || own[0].URL != address || !own[0].Archive || own[0].Path != "/opt/app" || own[1].Archive || unserved != "" {
			t.Errorf("%s gets %v, and lacks %q", arch, own, unserved)
		}
	}
	if _, unserved := all.For("riscv64"); unserved != "/opt/app" {
		t.Errorf("riscv64 lacks %q", unserved)
	}
}

func TestPinChangesNothingButTheDigests(t *testing.T) {
	// Each file is given as it should end up. "<" and ">" enclose what is to be added, and D is the digest.
	want := map[string]string{
		"units/a.service": "[Service]\r\nExecStart=/bin/true\r\n[X-Steward]\r\n# Artifact=https://example.com/a /opt/a\r\n" +
			"Artifact=https://example.com/a \\\r\n  /opt/a< sha256=D> arch=arm64\r\nArtifact=https://example.com/a /opt/a< sha256=D> arch=amd64\r\n" +
			"Artifact=https://example.com/b /opt/b arch=arm sha256=<D>\r\nArtifact=https://example.com/c /opt/c sha256=" + otherDigest,
		"units/b@.service":  "[Service]\nExecStart=/bin/true\n[X-Steward]\nReplicas=2\nArtifact=\"https://example.com/a\" /opt/a< sha256=D>",
		"units/c.service":   "[Service]\nExecStart=/bin/true\n",
		"envs/staging.yaml": "presets:\n  - units: c.service\n    set:\n      X-Steward:\n        Artifact: \"https://example.com/a /opt/a< sha256=D>\"\n",
	}
	tree := fstest.MapFS{}
	for path, text := range want {
		tree[path] = &fstest.MapFile{Data: []byte(strings.NewReplacer("< sha256=D>", "", "<D>", "").Replace(text))}
	}
	for _, u := range FindUnpinned(tree) {
		tree[u.At.Path].Data = must(u.Pin(tree[u.At.Path].Data, someDigest))
	}
	for path, text := range want {
		if got := string(tree[path].Data); got != strings.NewReplacer("< sha256=D>", " sha256="+someDigest, "<D>", someDigest).Replace(text) {
			t.Errorf("%s has become:\n%s", path, got)
		}
	}
	if repo, problems := Load(tree, "staging"); repo == nil {
		t.Error(problems)
	}
}

func FuzzArtifactLine(f *testing.F) {
	f.Add("https://example.com/app.tgz /opt/app arch=arm64")
	f.Add(`"https://example.com/app?a=b" '/opt/app/' sha256= token=secrets/ci.age`)
	f.Fuzz(func(t *testing.T, value string) {
		line, err := parseArtifact(value)
		if err == nil && (!strings.HasPrefix(line.Path, "/") || strings.ContainsAny(line.Path, " \t\n:%\"'\\$")) {
			t.Errorf("the destination %q would not stay one word of a unit file", line.Path)
		}
	})
}
