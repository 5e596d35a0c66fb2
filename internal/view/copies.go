package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"steward/planner"
)

// The states of a copy that only the cluster's view can tell.
const (
	Waiting  planner.CopyState = "waiting"  // placed, and not granted yet
	Updating planner.CopyState = "updating" // running, at another version than it should
	Unknown  planner.CopyState = "unknown"  // its machine has no lease
)

// Copy is one unit on one machine.
type Copy struct {
	Unit    string            `json:"unit"`
	Machine string            `json:"machine"`
	State   planner.CopyState `json:"state"`
	Load    string            `json:"load,omitempty"`
	Active  string            `json:"active"`
	Sub     string            `json:"sub"`
	// Commit is the one that last changed the copy.
	Commit string         `json:"commit,omitempty"`
	Hash   string         `json:"hash,omitempty"`
	Health planner.Health `json:"health,omitempty"`
	Port   int            `json:"port,omitempty"`
	// Behind says that a rollout keeps it from the accepted commit's version.
	Behind bool              `json:"behind,omitempty"`
	Reason string            `json:"reason,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	// Settled says that nothing about it is waiting, changing or wrong.
	Settled bool `json:"settled"`
	// stuck says that it may stay as it is for good.
	stuck bool
}

func (c Copy) String() string {
	text := fmt.Sprintf("%s on %s is %s", c.Unit, c.Machine, c.Condition())
	if c.Reason != "" {
		text += ": " + c.Reason
	}
	return text
}

// Condition is the copy's state in one word, which tells a running copy that is unhealthy.
func (c Copy) Condition() string {
	if c.State == planner.Running && c.Health == planner.Unhealthy {
		return string(c.Health)
	}
	return string(c.State)
}

type copyKey struct{ unit, machine string }

// Copies lists what runs, may run or is about to, by unit and machine.
func (v *View) Copies() []Copy {
	reasons, stuck := map[copyKey]string{}, map[copyKey]bool{}
	for _, w := range v.Steps.Waits {
		reasons[copyKey{w.Unit, w.Machine}], stuck[copyKey{w.Unit, w.Machine}] = w.Reason, w.Stuck
	}
	for _, stay := range v.Steps.Plan.Stays {
		reasons[copyKey{unit: stay.Unit}] = stay.Reason
	}
	behind := map[copyKey]string{}
	for _, w := range v.Steps.Behind {
		behind[copyKey{w.Unit, w.Machine}] = w.Reason
	}
	next := map[string]planner.Assignment{}
	for _, w := range v.Steps.Writes {
		next[w.Machine] = w.Assignment
	}
	copies := []Copy{}
	for i := range v.Cluster.Members {
		m := &v.Cluster.Members[i]
		assignment, changing := next[m.Host.Name]
		if !changing {
			assignment = m.Assignment
		}
		for _, c := range assignment.Copies {
			if row, shown := v.copy(m, c); shown {
				key := copyKey{c.Unit, row.Machine}
				row.Reason, row.Behind = cmp.Or(row.Reason, reasons[key], behind[key], reasons[copyKey{unit: c.Unit}]), behind[key] != ""
				row.stuck = stuck[key] || row.State == Unknown || row.State == planner.Missing || row.State == planner.Pending && row.Reason != ""
				row.Settled = row.Settled && (!row.Behind || !m.Alive)
				copies = append(copies, row)
			}
		}
	}
	slices.SortFunc(copies, func(a, b Copy) int {
		return cmp.Or(strings.Compare(a.Unit, b.Unit), strings.Compare(a.Machine, b.Machine))
	})
	return copies
}

func (v *View) copy(m *planner.Member, c planner.Copy) (row Copy, shown bool) {
	reported := m.Report.Copy(c.Unit)
	row = Copy{
		Unit: c.Unit, Machine: m.Host.Name, State: cmp.Or(reported.State, planner.Pending), Commit: c.Commit, Hash: c.Hash,
		Load: reported.Load, Active: cmp.Or(reported.Active, "inactive"), Sub: cmp.Or(reported.Sub, "dead"), Reason: reported.Reason,
		Health: reported.Health, Port: c.Port,
	}
	global := false
	if u := v.Repo.Unit(c.Unit); u != nil {
		row.Labels, global = u.Labels, u.Global
	}
	switch {
	case c.Phase == planner.Gone, !m.Alive && c.Phase == planner.Leave && c.Token == 0:
		return row, false
	case !m.Alive:
		row.State, row.Load, row.Active, row.Sub, row.Health = Unknown, "", "unknown", "unknown", ""
		row.Reason, row.Settled = absence(m, c, global), global
	case c.Phase == planner.Leave:
		row.State = planner.Stopping
	case c.Phase == planner.Prepare && reported.State != planner.Missing:
		row.State = Waiting
	case (reported.Hash != c.Hash || reported.Restart < c.Restart) && reported.Hash != "" && (reported.State.Well() || reported.State == planner.Failed):
		row.State, row.Health = Updating, ""
	case c.Draining:
		row.Reason = "its address is being withdrawn"
	case reported.State == planner.Running && reported.Health == "":
		row.Reason = cmp.Or(row.Reason, "not healthy for long enough yet")
	default:
		row.Settled = reported.State.Well() && reported.Hash == c.Hash && reported.Health == planner.Healthy && !reported.Stale
	}
	return row, true
}
