package preview

import (
	"testing"
	"testing/fstest"

	"steward/manifest"
	"steward/manifest/metadata"
)

func TestNoUpdateIsShownForAMachineWhoseRolesDisagree(t *testing.T) {
	running := func(command string) *manifest.Repo {
		repo, problems := manifest.Load(fstest.MapFS{
			"units/web.service": {Data: []byte("[Service]\nExecStart=" + command + "\n[X-Steward]\nGlobal=true\n")},
			"machines/a.yaml":   {Data: []byte("roles: [front]\n")},
			"machines/b.yaml":   {Data: []byte("roles: [front]\n")},
			"roles/front.yaml":  {Data: []byte("metadata: {tier: front}\n")},
			"roles/rear.yaml":   {Data: []byte("metadata: {tier: back}\n")},
		}, "")
		if repo == nil {
			t.Fatal(problems)
		}
		return repo
	}
	s := Offline(running("/bin/one"), running("/bin/two"))
	s.Cluster.Members[1].Host.Runtime = metadata.Layer{"role": new("front,rear")}
	p, err := s.Preview()
	if err != nil || len(p.Changes) != 1 || p.Changes[0].Machine != "a" || p.Changes[0].Action != Restart {
		t.Errorf("got %+v, %v", p.Changes, err)
	}
}

func TestCopyThatGainsATieWithoutARestartRestartsWithTheOtherUnit(t *testing.T) {
	running := func(command, tie string) *manifest.Repo {
		repo, problems := manifest.Load(fstest.MapFS{
			"units/base.service": {Data: []byte("[Service]\nExecStart=" + command + "\n[X-Steward]\nGlobal=true\n")},
			"units/app.service":  {Data: []byte("[Unit]\n" + tie + "\n[Service]\nExecStart=/bin/app\n[X-Steward]\nOnChange=none\n")},
			"machines/a.yaml":    {Data: []byte("roles: [web]\n")},
		}, "")
		if repo == nil {
			t.Fatal(problems)
		}
		return repo
	}
	p, err := Offline(running("/bin/one", ""), running("/bin/two", "PartOf=base.service")).Preview()
	if err != nil || len(p.Changes) != 2 || p.Changes[0].Action != Restart || p.Changes[1].Action != Restart {
		t.Errorf("got %+v, %v", p.Changes, err)
	}
}
