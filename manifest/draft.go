package manifest

import (
	"slices"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

// draft is a unit while it is being worked out.
type draft struct {
	*Unit
	name unitfile.Name // a template's instance is unknownInstance

	replicas  int // -1 if not set
	instances []string
	notGlobal bool  // Global=false is written
	rollback  *bool // nil if not set
	// reading is where the option that is being read is written.
	reading diag.Position
	// origin is the instance whose options it has copied, if any.
	origin *draft
	delivery
	// perInstance is an option that cannot be read until the instance is known.
	perInstance *unitfile.Entry

	service  *draft // what this trigger starts
	accepted *draft // the service template of a socket with Accept=yes
	group    []*draft
}

func newDraft(n unitfile.Name) *draft {
	d := &draft{Unit: &Unit{Name: publicName(n.String()), State: Launched}, name: n, replicas: -1}
	d.content.Health = defaultHealth
	if n.Instance != unknownInstance {
		d.Template = n.Template()
	}
	return d
}

// copyOptions takes the options of another instance. Only the lists that are edited later are not shared.
func (d *draft) copyOptions(from *draft) {
	name := d.Name
	*d.Unit = *from.Unit
	d.Name, d.notGlobal, d.rollback, d.origin = name, from.notGlobal, from.rollback, from
	d.MachineOf, d.MachineOfAll, d.Conflicts = slices.Clone(d.MachineOf), slices.Clone(d.MachineOfAll), slices.Clone(d.Conflicts)
}
