package manifest

import (
	"slices"
	"strings"
	"testing"

	"steward/manifest/diag"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

func selector(t *testing.T, text string) metadata.Selector {
	t.Helper()
	s, err := metadata.ParseSelector(strings.Fields(text)...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestSelector(t *testing.T) {
	m := metadata.Metadata{"disk": "hdd", "region": "east", "ram": "4096", "memory": "8589934592", "role": "cache,web", "load": "0.25", "empty": ""}
	for text, want := range map[string]string{
		"":                                 "",
		"region=west disk=hdd region=east": "",
		"disk=ssd":                         "needs disk=ssd, has disk=hdd",
		"zone=b zone=a":                    "needs zone=a or zone=b, has no zone",
		"zone!=a disk!=ssd":                "",
		"disk!=ssd disk!=hdd":              "needs disk!=hdd, has disk=hdd",
		"role=web":                         "",
		"role=we":                          "needs role=we, has role=cache,web",
		"role!=cache":                      "needs role!=cache, has role=cache,web",
		"ram>=2048 ram<=4K load<0.5":       "",
		"ram>4096":                         "needs ram>4096, has ram=4096",
		"memory>=8GiB memory<8.5G":         "",
		"disk<5":                           "needs disk<5, has disk=hdd",
		"gpus<1":                           "needs gpus<1, has no gpus",
		"empty=":                           "",
		"zone=":                            "needs zone=, has no zone",
	} {
		if s := selector(t, text); s.Mismatch(m) != want || s.Match(m) != (want == "") {
			t.Errorf("%q: match %v, %q; want %q", text, s.Match(m), s.Mismatch(m), want)
		}
	}
}

func TestSelectorStringIsCanonical(t *testing.T) {
	a, b := selector(t, "b=2 a>1 b=1 b=2"), selector(t, "a>1 b==1 b=2")
	if a.String() != b.String() || !slices.Equal(a.Keys(), []string{"a", "b"}) {
		t.Errorf("%q, %q, keys %v", a, b, a.Keys())
	}
	for _, other := range []metadata.Selector{selector(t, "a>1 b=1|b=2"), selector(t, "a>1 b=1").And(selector(t, "b=2"))} {
		if other.String() == a.String() {
			t.Errorf("%#v reads like %#v", other, a)
		}
	}
}

func TestAmounts(t *testing.T) {
	for _, c := range []struct{ name, spellings, want string }{
		{"memory", "512M,512MiB,512Mi,512MB,512m,512 MB,0.5G,536870912", "512M"},
		{"memory", "1536M,1.5G", "1.5G"},
		{"cpu", "0.5,.5,500m", "0.5"},
		{"gpu", "010,10.0", "10"},
		{"slots", "2048", "2048"},
		{"disk", "2T", "2T"},
	} {
		for text := range strings.SplitSeq(c.spellings, ",") {
			if amount, err := metadata.ParseAmount(c.name, text); err != nil || metadata.FormatAmount(c.name, amount) != c.want {
				t.Errorf("%s=%s: %d, %v; want %s", c.name, text, amount, err, c.want)
			}
		}
	}
	for _, text := range []string{"", "-1", "1e3", "NaN", "1.2.3", "1,5G", "50%", "2P", "0.00001", "0x10", "5Gig"} {
		if amount, err := metadata.ParseAmount("memory", text); err == nil {
			t.Errorf("%q is read as %d", text, amount)
		}
	}
}

func TestNames(t *testing.T) {
	if !unitfile.Match(`mnt-a\x2d*.mount`, `mnt-a\x2db.mount`) || !unitfile.Match("web@*.service", "web@1.service") || unitfile.Match("web", "web.service") {
		t.Error("Match is wrong")
	}
	if got := metadata.NormalizeRoles(" web, cache web,,"); got != "cache,web" {
		t.Errorf("roles: %q", got)
	}
	for _, name := range []string{"", "-a", "a/b", "..", "a b", "a@b", strings.Repeat("a", maxMachineName+1)} {
		if metadata.CheckMachineName(name) == nil {
			t.Errorf("machine name %q passes", name)
		}
	}
	for key, value := range map[string]string{"": "a", "a=b": "c", "line": "a\nb", "bytes": "\xff", "role": "a/b", "long": strings.Repeat("a", maxValue+1)} {
		if metadata.Check(key, value) == nil {
			t.Errorf("metadata %q=%q passes", key, value)
		}
	}
	m := Machine{Name: "web-1", ID: "0123456789abcdef0123456789abcdef"}
	for id, want := range map[string]bool{"web-1": true, m.ID: true, "01234567": true, "0123456": false, "web": false, "": false} {
		if m.Is(id) != want {
			t.Errorf("Is(%q) is not %v", id, want)
		}
	}
}

func TestSuggest(t *testing.T) {
	for word, want := range map[string]string{"wbe": "web", "WEB": "web", "api": "", "wep.service": "web.service", "db.service": "", "": ""} {
		if got := diag.Suggest(word, []string{"web", "web.service", "cache"}); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}

func TestProblemsAreSafeToPrint(t *testing.T) {
	p := Problem{Position: diag.Position{Path: "a\x1b[2J", Line: 3}, Warning: true, Message: "b\nc\u202e", Hint: "d\r"}
	if got, want := p.String(), `a\x1b[2J:3: warning: b\nc\u202e`+"\n"+`hint: d\r`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
