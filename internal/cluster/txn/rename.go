package txn

import (
	"maps"
	"slices"

	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/manifest"
	"steward/manifest/template"
	"steward/manifest/unitfile"
	"steward/planner/step/model"
)

// Rename is a host's wish to have another name, when its stewardd starts and before it joins.
//
// To the cluster a new name would be a new machine, which has neither the grants nor the data of the old one.
// So all the machine's records move at once, and the cluster then sees a machine whose stewardd is restarting.
type Rename struct {
	From, To string
	// ID is the host's machine ID. Boots are its present boot, and those that it knows to be over.
	ID    string
	Boots []string
}

// renamedKinds are all the kinds of record that go by a machine's name.
var renamedKinds = []record.Kind{record.AliveKind, record.MachineKind, record.ReportKind, record.AssignmentKind, record.HoldingsKind, record.OverrideKind}

// Pending reports whether the store has, or may have, records of the host under its old name.
func (r Rename) Pending(state *record.State) bool {
	return state.Machines[r.From].ID == r.ID || !state.Damage(record.MachineKind.Of(r.From)).IsZero()
}

// Landed reports whether the store knows the host by its new name alone.
func (r Rename) Landed(state *record.State) bool {
	return !r.Pending(state) && state.Machines[r.To].ID == r.ID
}

// Obstacle says why the host must keep its old name for now, or is zero. repo is the accepted commit, or nil
// if the host cannot read that.
func (r Rename) Obstacle(state *record.State, repo *manifest.Repo) record.Reason {
	if _, isKnown := state.Machines[r.To]; isKnown && !r.Landed(state) {
		return record.Reason{Code: record.NameOfAnother, Machine: r.To}
	}
	if !r.Pending(state) {
		return record.Reason{}
	}
	for _, kind := range renamedKinds {
		if damage := state.Damage(kind.Of(r.From)); !damage.IsZero() {
			return damage
		}
	}
	switch {
	case !slices.Contains(r.Boots, state.Machines[r.From].Boot):
		return record.Reason{Code: record.NameOfOtherBoot}
	case state.Head.Recovering || state.Head.Store != state.Store:
		return record.Reason{Code: record.StoreRecovering}
	case repo == nil && state.Head.Accepted != "":
		return record.Reason{Code: record.CannotReadCommit, Commit: state.Head.Accepted}
	case repo == nil:
		return record.Reason{}
	}
	if moving := r.movingUnits(state); len(moving) > 0 {
		return record.Reason{Code: record.NameInMoves, Names: moving}
	}
	return r.obstacleInGit(state, repo)
}

// movingUnits lists the units that are on their way to or from the machine. Other records have its name for them.
func (r Rename) movingUnits(state *record.State) []string {
	units := map[string]bool{}
	for _, move := range state.Intent.Moves {
		if move.From == r.From || move.To == r.From {
			units[move.Unit] = true
		}
	}
	for _, assignment := range state.Assignments {
		for _, c := range assignment.Copies {
			if c.MovingFrom == r.From || c.MovingTo == r.From {
				units[c.Unit] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(units))
}

// obstacleInGit finds what the repository gives the machine by its old name, and would take from it under the new.
func (r Rename) obstacleInGit(state *record.State, repo *manifest.Repo) record.Reason {
	renamed := manifest.Machine{Name: r.To, ID: r.ID}
	overlays := repo.Hosts()
	hasOld := slices.ContainsFunc(overlays, func(h manifest.Host) bool { return h.Name == r.From })
	hasNew := slices.ContainsFunc(overlays, func(h manifest.Host) bool { return renamed.Is(h.Name) })
	if hasOld && !hasNew {
		return record.Reason{Code: record.NameHasOverlay, Machine: r.From, Value: r.To}
	}
	var pinned []string
	for _, u := range repo.Units {
		if u.MachineID == r.From && !renamed.Is(u.MachineID) {
			pinned = append(pinned, u.Name)
		}
	}
	if len(pinned) > 0 {
		return record.Reason{Code: record.NameInPins, Names: pinned, Value: r.ID}
	}
	if units := r.statefulUnitsThatSeeTheName(state, repo); len(units) > 0 {
		return record.Reason{Code: record.NameInData, Names: units}
	}
	return record.Reason{}
}

// statefulUnitsThatSeeTheName lists the machine's copies that keep data, and have its name as their instance or
// in a shipped file. Under another name they might not find that data.
func (r Rename) statefulUnitsThatSeeTheName(state *record.State, repo *manifest.Repo) []string {
	member := model.MemberOf(state, r.From)
	machine := repo.Machine(member.Host)
	var units []string
	for _, c := range member.Assignment.Copies {
		spec := repo.Unit(c.Unit)
		if spec == nil || !spec.HasState() {
			continue
		}
		as := func(name string) template.Surroundings {
			return template.Surroundings{Machine: name, Metadata: member.Assignment.MetadataOf(c), Port: c.Port, Addresses: member.Assignment.AddressesOf(c)}
		}
		content := repo.Render(spec, machine)
		if unitfile.ParseName(spec.Name).IsTemplate() || !content.SameResult(as(r.From), as(r.To)) {
			units = append(units, c.Unit)
		}
	}
	return units
}

// Move gives the new name all the records of the old, unless any record of either has changed since the state was read.
// A lease that is left moves too, since the leader's waits count on its running its full time.
func (r Rename) Move(state *record.State) Txn {
	// Runtime metadata can be set for a name before any machine has it.
	override := record.Override{Values: map[string]record.OverrideValue{}, Touched: state.Overrides[r.From].Touched}
	maps.Copy(override.Values, state.Overrides[r.From].Values)
	maps.Copy(override.Values, state.Overrides[r.To].Values)
	values := map[record.Kind][]byte{
		record.MachineKind:    codec.Machine(state.Machines[r.From]),
		record.ReportKind:     codec.Report(state.Reports[r.From], state.Head.Enabled),
		record.AssignmentKind: codec.Assignment(state.Assignments[r.From], state.Head.Enabled),
		record.HoldingsKind:   codec.Holdings(state.Holdings[r.From]),
		record.OverrideKind:   codec.Override(override),
	}
	t := Txn{Unchanged: map[record.Key]int64{}}
	for _, kind := range renamedKinds {
		from, to := kind.Of(r.From), kind.Of(r.To)
		maps.Copy(t.Unchanged, unchanged(state, from, to))
		put := Op{Key: to, Value: values[kind], Delete: state.Modified[from] == 0}
		switch kind {
		case record.AliveKind:
			put.Lease = state.Leases[r.From]
		case record.OverrideKind:
			put.Delete = len(override.Values) == 0
		default:
		}
		t.Ops = append(t.Ops, Op{Key: from, Delete: true}, put)
	}
	maps.Copy(t.Unchanged, unchanged(state, record.MaintenanceKey))
	if !state.Maintenance.IsZero() {
		t.Ops = append(t.Ops, SetMaintenance(state, state.Maintenance.Renamed(r.From, r.To)).Ops...)
	}
	return t
}

// Abandon makes sure that a [Rename.Move] which has not landed by the state never will. It writes the machine's
// record again as it is.
func (r Rename) Abandon(state *record.State) Txn {
	key := record.MachineKind.Of(r.From)
	t := Txn{Unchanged: unchanged(state, key)}
	if machine := state.Machines[r.From]; machine.ID == r.ID {
		t.Ops = []Op{{Key: key, Value: codec.Machine(machine)}}
	}
	return t
}
