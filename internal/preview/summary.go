package preview

import (
	"cmp"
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
	changes := slices.DeleteFunc([]string{p.editCounts(), strings.Join(parts, ", ")}, func(text string) bool { return text == "" })
	placed := fmt.Sprintf("%d placed on %d of %d machines, %d unplaced", len(p.Placements), p.machinesInUse(), p.Machines, len(p.Unplaced))
	if p.Machines == 0 && p.Units != nil && len(p.Changes) == 0 {
		placed = "no machine is known"
	}
	return cmp.Or(strings.Join(changes, "; "), "no changes") + "; " + placed
}

// editCounts is such as "1 unit added, 2 removed".
func (p Preview) editCounts() string {
	counts := map[Edit]int{}
	for _, u := range p.Units {
		counts[u.Edit]++
	}
	var parts []string
	for _, edit := range []Edit{Added, Changed, Removed} {
		switch {
		case counts[edit] == 0:
		case len(parts) == 0:
			parts = append(parts, fmt.Sprint(plural(counts[edit], "unit"), " ", edit))
		default:
			parts = append(parts, fmt.Sprint(counts[edit], " ", edit))
		}
	}
	return strings.Join(parts, ", ")
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// ShownUnits lists the edits for people. A diff is left out if a machine's change, or an earlier unit, shows it.
func (p Preview) ShownUnits() []UnitEdit {
	shown := map[string]string{}
	for _, c := range slices.Backward(p.Changes) {
		shown[c.Diff] = "lines under " + c.Machine
	}
	units := slices.Clone(p.Units)
	for i, u := range units {
		if where, repeated := shown[u.Diff]; repeated && u.Diff != "" {
			units[i].Diff = ""
			units[i].Detail = strings.TrimSpace(u.Detail + " (" + where + ")")
		} else {
			shown[u.Diff] = "same lines as " + u.Unit
		}
	}
	return units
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
