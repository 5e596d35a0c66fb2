package codec

import "steward/internal/record"

// Entry is one key of the store, as a read or a watch gives it.
type Entry struct {
	Key      record.Key
	Value    []byte
	Lease    int64
	Revision int64
	Deleted  bool
}

// Apply brings a state up to date with an entry. A value that cannot be decoded goes into the state's
// Unreadable, and disturbs no other record. A kind of key that only a later release knows is passed over.
func Apply(state *record.State, e Entry) {
	delete(state.Unreadable, e.Key)
	delete(state.Compressed, e.Key)
	if e.Deleted {
		delete(state.Modified, e.Key)
		remove(state, e.Key)
		return
	}
	state.Modified[e.Key] = e.Revision
	damage := put(state, e)
	if damage.IsZero() {
		if compressed(e.Value) {
			state.Compressed[e.Key] = true
		}
		return
	}
	remove(state, e.Key)
	switch e.Key.Kind {
	case record.MachineKind:
		state.Machines[e.Key.Name] = record.Machine{}
	case record.EnrolmentKind:
		state.Enrolments[e.Key.Name] = record.Enrolment{}
	}
	state.Unreadable[e.Key] = record.Unreadable{Reason: damage, Revision: e.Revision}
}

func put(state *record.State, e Entry) (damage record.Reason) {
	name := e.Key.Name
	switch e.Key.Kind {
	case record.LeaderKind:
		state.LeaderLease = e.Lease
	case record.GraceKind:
		state.Grace = true
	case record.AliveKind:
		state.Leases[name] = e.Lease
	case record.IntentKind:
		state.Intent, damage = decode[record.Intent](e.Key, e.Value)
	case record.OutcomesKind:
		state.Outcomes, damage = decode[record.Outcomes](e.Key, e.Value)
	case record.MaintenanceKind:
		state.Maintenance, damage = decode[record.Maintenance](e.Key, e.Value)
	case record.AssignmentKind:
		state.Assignments[name], damage = decode[record.Assignment](e.Key, e.Value)
		if !sound(state.Assignments[name]) {
			return damaged(e.Key)
		}
	case record.HoldingsKind:
		stored, damage := decode[record.Holdings](e.Key, e.Value)
		state.Holdings[name] = stored.Sorted()
		return damage
	case record.OverrideKind:
		state.Overrides[name], damage = decode[record.Override](e.Key, e.Value)
	case record.EnrolmentKind:
		state.Enrolments[name], damage = decode[record.Enrolment](e.Key, e.Value)
	case record.JobKind:
		state.Jobs[name], damage = decode[record.Job](e.Key, e.Value)
	case record.AskKind:
		state.Asks[name], damage = decode[record.Ask](e.Key, e.Value)
	case record.TokenKind:
		state.Tokens[name], damage = decode[record.Token](e.Key, e.Value)
	case record.BookmarkKind:
		state.Bookmarks[name], damage = decode[record.Bookmark](e.Key, e.Value)
	case record.TellerKind:
		state.Tellers[record.Audience(name)] = e.Lease
	case record.NameKind:
		state.ClusterName, damage = decode[record.ClusterName](e.Key, e.Value)
	case record.DeploymentKind:
		stored, damage := decode[deploymentForm](e.Key, e.Value)
		state.Deployments[name] = stored.record()
		return damage
	case record.HeadKind:
		stored, damage := decode[headForm](e.Key, e.Value)
		state.Head = stored.record()
		return damage
	case record.MachineKind:
		stored, damage := decode[machineForm](e.Key, e.Value)
		state.Machines[name] = stored.record()
		return damage
	case record.ReportKind:
		stored, damage := decode[ReportForm](e.Key, e.Value)
		state.Reports[name] = stored.Record()
		return damage
	case record.RolloutKind:
		stored, damage := decode[rolloutForm](e.Key, e.Value)
		state.Rollouts[name] = stored.record()
		return damage
	}
	return damage
}

// sound reports whether an assignment can be acted on. A copy that a search misses, or whose phase is
// unknown, would pass for one that is not running.
func sound(a record.Assignment) bool {
	for i, c := range a.Copies {
		known := c.Phase.NeedsContent() || c.Phase.Withdrawn()
		if !known || i > 0 && a.Copies[i-1].Unit >= c.Unit {
			return false
		}
	}
	return true
}

func remove(state *record.State, key record.Key) {
	switch key.Kind {
	case record.LeaderKind:
		state.LeaderLease = 0
	case record.GraceKind:
		state.Grace = false
	case record.HeadKind:
		state.Head = record.Head{}
	case record.IntentKind:
		state.Intent = record.Intent{}
	case record.OutcomesKind:
		state.Outcomes = record.Outcomes{}
	case record.MaintenanceKind:
		state.Maintenance = record.Maintenance{}
	case record.AliveKind:
		delete(state.Leases, key.Name)
	case record.MachineKind:
		delete(state.Machines, key.Name)
	case record.ReportKind:
		delete(state.Reports, key.Name)
	case record.AssignmentKind:
		delete(state.Assignments, key.Name)
	case record.OverrideKind:
		delete(state.Overrides, key.Name)
	case record.HoldingsKind:
		delete(state.Holdings, key.Name)
	case record.RolloutKind:
		delete(state.Rollouts, key.Name)
	case record.EnrolmentKind:
		delete(state.Enrolments, key.Name)
	case record.JobKind:
		delete(state.Jobs, key.Name)
	case record.AskKind:
		delete(state.Asks, key.Name)
	case record.TokenKind:
		delete(state.Tokens, key.Name)
	case record.DeploymentKind:
		delete(state.Deployments, key.Name)
	case record.BookmarkKind:
		delete(state.Bookmarks, key.Name)
	case record.TellerKind:
		delete(state.Tellers, record.Audience(key.Name))
	case record.NameKind:
		state.ClusterName = ""
	}
}
