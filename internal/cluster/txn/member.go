package txn

import (
	"slices"

	"steward/internal/record"
	"steward/internal/record/codec"
)

// Claim is one machine's hold on its name, for the life of one lease.
type Claim struct {
	Name  string
	Lease int64
	// Store is the ID of the etcd cluster that granted the lease.
	Store uint64
}

// HeldIn reports whether a state that was read during the claim still shows it.
func (c Claim) HeldIn(state *record.State) bool {
	return state.Store == c.Store && state.Leases[c.Name] == c.Lease
}

// LeadsIn reports whether a state shows the claim, and shows its machine as the leader.
func (c Claim) LeadsIn(state *record.State) bool {
	return c.HeldIn(state) && state.LeaderLease == c.Lease
}

func (c Claim) held() map[record.Key]int64 {
	return map[record.Key]int64{record.AliveKind.Of(c.Name): c.Lease}
}

// Rival is the lease that another process may be renewing under a name, or 0 if there can be none.
// The lock on the state directory shows that an earlier process of the same boot is gone.
func Rival(state *record.State, name string, machine record.Machine) int64 {
	holder := state.Machines[name]
	if holder.ID == machine.ID && holder.Boot == machine.Boot {
		return 0
	}
	return state.Leases[name]
}

// JoinRefusal says why a machine may not join under a name, or is zero if it may. rivalFading says
// that the [Rival] has missed several renewals: after a quick reboot the old lease is still there but
// fading, while a clone with the same machine ID would be renewing it.
func JoinRefusal(state *record.State, name string, machine record.Machine, report record.Report, rivalFading bool) record.Reason {
	holder, known := state.Machines[name]
	if !known {
		return state.Head.Mismatch(machine.Source)
	}
	assignment, hasRival := state.Assignments[name], Rival(state, name, machine) != 0
	sameHost := holder.ID == machine.ID
	if damage := state.Damage(record.MachineKind.Of(name)); !damage.IsZero() {
		if hasRival && !rivalFading {
			return damage // The lease may well be this host's own, so the name is not known to be taken.
		}
		// Only the host itself has its assignment. A lone machine, which does not fence, has no rival.
		sameHost = !report.Fencing || report.Serial != 0 && report.Epoch == assignment.Epoch
	} else if hasRival && (!sameHost || !rivalFading) {
		return record.Reason{Code: record.NameInUse, Machine: name, Names: []string{holder.Facts["ip"], holder.ID}}
	}

	switch units := assignment.Exclusive(); {
	case sameHost:
		return record.Reason{}
	case !state.Damage(record.AssignmentKind.Of(name)).IsZero():
		return record.Reason{Code: record.UnknownGrants, Machine: name}
	case len(units) > 0:
		return record.Reason{Code: record.NameReserved, Machine: name, Value: holder.ID, Names: units}
	case len(assignment.Holdings.LatestUnits()) > 0:
		return record.Reason{Code: record.NameHoldsData, Machine: name, Value: holder.ID, Names: assignment.Holdings.LatestUnits()}
	}
	return state.Head.Mismatch(machine.Source)
}

// NameTaken reports whether a refusal says that the cluster knows another host by the machine's name.
func NameTaken(refusal record.Reason) bool {
	return slices.Contains([]record.Code{record.NameInUse, record.NameReserved, record.NameHoldsData, record.UnknownGrants, record.EarlierBootMayRun}, refusal.Code)
}

// Join takes the name and writes the machine's record and report, unless another process has joined
// since the state was read.
func (c Claim) Join(state *record.State, machine record.Machine, report record.Report) Txn {
	alive, self := record.AliveKind.Of(c.Name), record.MachineKind.Of(c.Name)
	return Txn{
		Unchanged: unchanged(state, alive, self),
		Ops: []Op{
			{Key: alive, Lease: c.Lease},
			{Key: self, Value: codec.Machine(machine)},
			{Key: record.ReportKind.Of(c.Name), Value: codec.Report(report, state.Head.Enabled)},
		},
	}
}

// Publication is what a machine has to tell the cluster. A record that is nil stays as it is.
type Publication struct {
	Machine *record.Machine
	Report  *record.Report
	// Enabled has the features that the report may use.
	Enabled record.Features
}

// Publish writes a publication while the claim holds. written has the revisions that it replaces.
func (c Claim) Publish(p Publication, written map[record.Key]int64) Txn {
	t := Txn{Unchanged: map[record.Key]int64{}, Leased: c.held()}
	if p.Machine != nil {
		t.Ops = append(t.Ops, Op{Key: record.MachineKind.Of(c.Name), Value: codec.Machine(*p.Machine)})
	}
	if p.Report != nil {
		t.Ops = append(t.Ops, Op{Key: record.ReportKind.Of(c.Name), Value: codec.Report(*p.Report, p.Enabled)})
	}
	for _, op := range t.Ops {
		t.Unchanged[op.Key] = written[op.Key]
	}
	return t
}

// Campaign takes the leadership while the claim holds, unless the leader has changed since the state was read.
func (c Claim) Campaign(state *record.State) Txn {
	return Txn{Unchanged: unchanged(state, record.LeaderKey), Leased: c.held(), Ops: []Op{{Key: record.LeaderKey, Lease: c.Lease}}}
}

// Resign gives up the leadership, if the claim has it, and keeps the lease.
func (c Claim) Resign() Txn {
	return Txn{Leased: map[record.Key]int64{record.LeaderKey: c.Lease}, Ops: []Op{{Key: record.LeaderKey, Delete: true}}}
}
