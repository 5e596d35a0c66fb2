package preview

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Summary says in one line what would change.
func (p Preview) Summary() string {
	counts := map[Action]int{}
	for _, c := range p.Changes {
		counts[c.Action]++
	}
	var parts []string
	for _, action := range []Action{Start, Stop, Move, Restart, Reload, Install, Update} {
		if counts[action] > 0 {
			parts = append(parts, fmt.Sprintf("%d to %s", counts[action], action))
		}
	}
	if len(parts) == 0 {
		parts = []string{"no changes"}
	}
	return fmt.Sprintf("%s; %d placed on %d of %d machines, %d unplaced",
		strings.Join(parts, ", "), len(p.Placements), p.machinesInUse(), p.Machines, len(p.Unplaced))
}

func (p Preview) machinesInUse() int {
	used := map[string]bool{}
	for _, placed := range p.Placements {
		used[placed.Machine] = true
	}
	return len(used)
}

// ByMachine yields each machine's changes. A diff is kept only where it first appears, since a
// template's or a global's is the same for every copy.
func (p Preview) ByMachine() iter.Seq2[string, []Change] {
	return func(yield func(string, []Change) bool) {
		shown := map[string]Change{}
		for rest := slices.Clone(p.Changes); len(rest) > 0; {
			n := 0
			for ; n < len(rest) && rest[n].Machine == rest[0].Machine; n++ {
				if first, repeated := shown[rest[n].Diff]; repeated {
					rest[n].Diff = ""
					rest[n].Reason += fmt.Sprintf(" (same lines as %s on %s)", first.Unit, first.Machine)
				} else if rest[n].Diff != "" {
					shown[rest[n].Diff] = rest[n]
				}
			}
			if !yield(rest[0].Machine, rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// Detail is where a change comes from, and why it happens.
func (c Change) Detail() string {
	if c.From == "" {
		return c.Reason
	}
	return strings.TrimSuffix(fmt.Sprintf("from %s: %s", c.From, c.Reason), ": ")
}
