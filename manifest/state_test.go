package manifest

import (
	"testing"
	"time"
)

// The cluster's memory of its data is kept by these IDs.
func TestTheIDOfAStoreNeverChanges(t *testing.T) {
	if got := storeOf("StateDirectory", "db/main").ID; got != "a3088b451957/bd4daca4603f" {
		t.Errorf("got %s", got)
	}
}

// Only Fenced is part of a hash, so the default for replicas with state must neither give it nor take it away.
func TestReplicasWithStateAreManualAndNoHashChanges(t *testing.T) {
	const service, state = "[Service]\nExecStart=/bin/a\n", "StateDirectory=a\n"
	repo, problems := Load(files("-- units/kv@.service --\n"+service+state+"[X-Steward]\nReplicas=1\n"+
		"-- units/side@.service --\n"+service+"[X-Steward]\nMachineOf=kv@%i.service\n"+
		"-- units/one.service --\n"+service+"[X-Steward]\nMachineOf=kv@*.service\n"+
		"-- units/cache@.service --\n"+service+state+"[X-Steward]\nReplicas=1\nFailover=immediate\n"+
		"-- units/web@.service --\n"+service+"[X-Steward]\nReplicas=1\n"+
		"-- units/spool@.service --\n"+service+state+"[X-Steward]\nMachineOf=web@%i.service\n"+
		"-- units/shard@.service --\n"+service+"[X-Steward]\nInstances=x\n"+
		"-- units/log@.service --\n"+service+state+"[X-Steward]\nMachineOf=shard@%i.service\n"), "")
	if repo == nil {
		t.Fatal(problems)
	}
	if len(problems) != 2 {
		t.Errorf("want a warning for kv@ and for spool@, got %s", problems)
	}
	for name, want := range map[string]Failover{
		"kv@1.service": Manual, "side@1.service": Manual, "one.service": Fenced, "cache@1.service": Immediate,
		"web@1.service": Immediate, "spool@1.service": Manual, "log@x.service": Fenced,
	} {
		u := repo.Unit(name)
		if u.Failover != want || (u.content.Fence == 10*time.Second) != (want == Fenced) {
			t.Errorf("%s has Failover=%s and the fence %s, want %s", name, u.Failover, u.content.Fence, want)
		}
	}
}
