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
