package manifest

import (
	"strings"
	"testing"
	"testing/fstest"
)

const plainJob = "[Service]\nType=oneshot\nExecStart=/bin/job\n"

func TestDefaultOfRunOnce(t *testing.T) {
	const options, other = "[X-Steward]\n", "units/other.service"
	const waiter = plainService + options + "WaitFor=job.service\n"
	for _, c := range []struct {
		name, lines, path, text string
		want                    bool
	}{
		{name: "plain", want: true},
		{name: "constrained", lines: options + "MachineMetadata=zone=a\nFailover=immediate", want: true},
		{name: "with state", lines: "StateDirectory=job", want: true},
		{name: "ordered before another", path: other, text: "[Unit]\nAfter=job.service\n" + plainService, want: true},
		{name: "tied, and written", lines: "RemainAfterExit=yes\n" + options + "RunOnce=yes", want: true},
		{name: "tied, and waited for", lines: "RemainAfterExit=yes\n" + options + "MachineID=a", path: other, text: waiter, want: true},
		{name: "waited for, and written", lines: options + "RunOnce=no", path: other, text: waiter},
		{name: "waited for, and global", lines: options + "Global=true", path: other, text: waiter},
		{name: "written", lines: options + "RunOnce=no"},
		{name: "no oneshot", lines: "Type=simple"},
		{name: "global", lines: options + "Global=true"},
		{name: "remaining", lines: "RemainAfterExit=yes"},
		{name: "pinned", lines: options + "MachineID=a"},
		{name: "following", lines: options + "MachineOf=other.service", path: other, text: plainService},
		{name: "discovering", lines: options + "Discover=other.service", path: other, text: plainService},
		{name: "timed", path: "units/job.timer", text: "[Timer]\nOnCalendar=daily\n"},
		{name: "wanted", path: other, text: "[Unit]\nWants=job.service\n" + plainService},
		{name: "required by a glob", path: other, text: "[Unit]\nRequires=jo*.service\n" + plainService},
		{name: "a handler", path: other, text: "[Unit]\nOnFailure=job.service\n" + plainService},
		{name: "installed into another", lines: "[Install]\nWantedBy=other.service", path: other, text: plainService},
	} {
		files := map[string]string{"units/job.service": plainJob + c.lines + "\n"}
		if c.path != "" {
			files[c.path] = c.text
		}
		job := repoOfFiles(t, files).Unit("job.service")
		if job.RunOnce != c.want || (job.content.Traits.OnceAs != "") != c.want {
			t.Errorf("%s: RunOnce is %v with the label %q, want %v", c.name, job.RunOnce, job.content.Traits.OnceAs, c.want)
		}
	}
}

func TestInstancesRunOnceAndReplicasDoNot(t *testing.T) {
	repo := repoOfFiles(t, map[string]string{
		"units/shard@.service": plainJob + "[X-Steward]\nInstances=a b\n", "units/warm@.service": plainJob + "[X-Steward]\nReplicas=2\n",
		"units/user.service": "[Unit]\nWants=shard@a.service\n" + plainService,
	})
	for name, want := range map[string]bool{"shard@a.service": false, "shard@b.service": true, "warm@1.service": false} {
		if got := repo.Unit(name).content.Traits.OnceAs != ""; got != want {
			t.Errorf("%s runs once: %v, want %v", name, got, want)
		}
	}
}

func TestRunOnceIsInNoHash(t *testing.T) {
	hash := func(lines string) string {
		return repoOfFiles(t, map[string]string{"units/job.service": plainJob + lines}).Unit("job.service").content.Hash
	}
	if hash("") != hash("[X-Steward]\nRunOnce=no\n") {
		t.Error("RunOnce= changes the hash")
	}
}

func TestRunOnceIsRefusedWhereItCannotHold(t *testing.T) {
	const once = "[X-Steward]\nRunOnce=yes\n"
	for want, files := range map[string]map[string]string{
		"is for a oneshot service":     {"units/job.service": plainService + once},
		"on every machine":             {"units/job.service": plainJob + once + "Global=true\n"},
		"a trigger starts job.service": {"units/job.service": plainJob + once, "units/job.timer": "[Timer]\nOnCalendar=daily\n"},
		"invalid value":                {"units/job.service": plainJob + "[X-Steward]\nRunOnce=once\n"},
	} {
		tree := fstest.MapFS{}
		for path, text := range files {
			tree[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if repo, problems := Load(tree, ""); repo != nil || !strings.Contains(problems.String(), want) {
			t.Errorf("got %v, want an error with %q", problems, want)
		}
	}
}
