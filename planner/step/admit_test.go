package step_test

import (
	"fmt"
	"strings"
	"testing"
)

// edits are files to commit, each as its path and its lines. A path alone that begins with "-" is removed.
type edits [][]string

func (w *world) commit(files edits) {
	w.t.Helper()
	for _, file := range files {
		if path, removed := strings.CutPrefix(file[0], "-"); removed {
			delete(w.files, "units/"+path)
			w.push("steward.yaml")
		} else {
			w.push(file[0], file[1:]...)
		}
	}
}

func TestAdmitHoldsWhatWouldStrandARunningUnit(t *testing.T) {
	running := edits{
		{"roles/web.yaml", "metadata: {tier: front}", "capacity: {slots: 2}"},
		{"machines/a.yaml", "roles: web"}, {"machines/b.yaml", "roles: web"},
		{"web@.service", "Replicas=3", "Role=web", "Resources=slots=1"},
		{"db.service", "MachineID=a", "Failover=fenced"}, {"sidecar.service", "MachineOf=db.service"},
		{"agent.service", "Global=true", "MachineMetadata=tier=front"},
		{"data.service", "Failover=manual"}, {"tool.service", "State=loaded"}, {"nowhere.service", "Role=none"},
	}
	for name, c := range map[string]struct {
		edits edits
		// want is part of the hold, or empty if there must be none.
		want string
	}{
		"a role":             {edits{{"web@.service", "Replicas=3", "Role=wbe"}}, "web@1.service, web@2.service, web@3.service (a, b: needs Role=wbe"},
		"resources":          {edits{{"web@.service", "Replicas=3", "Resources=slots=3"}}, "needs slots=3"},
		"some replicas":      {edits{{"web@.service", "Replicas=3", "Role=web", "Conflicts=web@*"}}, "go: web@3.service ("},
		"a replacement":      {edits{{"new.service", "Replaces=db.service", "MachineID=a"}}, "db.service ("},
		"a pin":              {edits{{"db.service", "MachineID=z", "Failover=fenced"}}, "db.service ("},
		"a principal's name": {edits{{"sidecar.service", "MachineOf=bd.service"}}, "go: sidecar.service ("},
		"a follower":         {edits{{"-db.service"}}, "go: sidecar.service ("},
		"an overlay's roles": {edits{{"machines/b.yaml", "roles: wbe"}}, "go: web@"},
		"capacity":           {edits{{"roles/web.yaml", "metadata: {tier: front}", "capacity: {slots: 1}"}}, "go: web@"},
		"a drain":            {edits{{"machines/b.yaml", "roles: web", "state: drained"}}, "b: drained"},
		"a global":           {edits{{"roles/web.yaml", "metadata: {tier: frnot}", "capacity: {slots: 2}"}}, "go: agent.service ("},
		"a preset":           {edits{{"steward.yaml", "presets:", "  - units: sidecar.service", "    set: {X-Steward: {Role: wbe}}"}}, "sidecar.service ("},

		"a move":                      {edits{{"db.service", "MachineID=b"}}, ""},
		"a deletion":                  {edits{{"-sidecar.service"}}, ""},
		"fewer replicas":              {edits{{"web@.service", "Replicas=1", "Role=web"}}, ""},
		"more replicas than fit":      {edits{{"web@.service", "Replicas=9", "Role=web", "Resources=slots=1"}}, ""},
		"an inactive principal":       {edits{{"db.service", "State=inactive"}}, ""},
		"a unit that is only loaded":  {edits{{"sidecar.service", "State=loaded", "Role=wbe"}}, ""},
		"a global on fewer machines":  {edits{{"agent.service", "Global=true", "MachineMetadata=tier=front"}, {"machines/b.yaml", "roles: web", "metadata: {tier: back}"}}, ""},
		"a new unit with no place":    {edits{{"new.service", "Role=wbe"}}, ""},
		"a unit that had no place":    {edits{{"nowhere.service", "Role=wbe"}}, ""},
		"a unit that stays with data": {edits{{"data.service", "Failover=manual", "Role=wbe"}}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := worldOf(t, "a", "b")
			w.commit(running)
			w.settle()
			accepted := w.cluster.Repo
			w.commit(c.edits)
			got := w.holds(accepted)
			if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
				t.Errorf("the hold is %q, want %q", got, c.want)
			}
		})
	}
}

func TestAdmitHoldsWhatWouldStrandAUnitInItsHandOver(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.push("db.service", "MachineID=a")
	w.settle()
	w.push("db.service", "MachineID=b")
	for range 2 {
		w.lead(nil)
		w.actAll(true)
	}
	accepted := w.cluster.Repo
	w.push("db.service", "MachineID=z")
	if got := w.holds(accepted); !strings.Contains(got, "db.service") {
		t.Errorf("the hold is %q", got)
	}
}

func TestAHoldForManyStrandedUnitsIsShort(t *testing.T) {
	w := worldOf(t, "a")
	push := func(role string) {
		for i := range 5 {
			w.push(fmt.Sprintf("web%d@.service", i), "Replicas=200", strings.ReplaceAll(role, "N", fmt.Sprint(i)))
		}
	}
	push("")
	w.settle()
	accepted := w.cluster.Repo
	push("Role=rN")
	if got := w.holds(accepted); len(got) > 800 || !strings.Contains(got, "and 197 more (a: needs Role=r0") || !strings.Contains(got, "and 400 more") {
		t.Errorf("the hold is %q", got)
	}
}

func TestAdmitHoldsTheLossOfWhatARunningUnitRequires(t *testing.T) {
	web := func(dependency string) []string { return []string{"web@.service", "Replicas=2", "[Unit]", dependency} }
	for name, c := range map[string]struct {
		dependency string
		edits      edits
		held       bool
	}{
		"deleted":            {"Requires=base.service", edits{{"-base.service"}}, true},
		"switched off":       {"BindsTo=base.service", edits{{"base.service", "Global=true", "State=inactive"}}, true},
		"followed elsewhere": {"Requires=base.service", edits{{"base.service", "Global=true", "MachineMetadata=ip=ip-a"}}, false},
		"no longer required": {"Requires=base.service", edits{{"-base.service"}, web("")}, false},
		"only wanted":        {"Wants=base.service", edits{{"-base.service"}}, false},
		"required by a glob": {"Requires=bas*.service", edits{{"-base.service"}}, false},
	} {
		w := worldOf(t, "a", "b")
		w.commit(edits{{"base.service", "Global=true"}, web(c.dependency)})
		w.settle()
		accepted := w.cluster.Repo
		w.commit(c.edits)
		if got := w.holds(accepted); (got != "") != c.held || c.held && !strings.Contains(got, "(it requires base.service") {
			t.Errorf("%s: the hold is %q", name, got)
		}
	}
}
