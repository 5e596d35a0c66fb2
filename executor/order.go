package executor

import (
	"context"
	"strings"

	"steward/executor/install"
	"steward/executor/systemd"
)

// inOrder splits entries into waves by their After= and Before=.
// systemd orders only the jobs that it already has, so the earlier must be queued first.
func (l *loop) inOrder(ctx context.Context, entries []*entry) ([][]*entry, error) {
	if len(entries) < 2 {
		return [][]*entry{entries}, nil
	}
	afters, befores := make([][]string, len(entries)), make([][]string, len(entries))
	err := systemd.InParallel(len(entries), func(i int) (err error) {
		afters[i], err = l.readOrdering(ctx, entries[i], "After")
		if err != nil {
			return err
		}
		befores[i], err = l.readOrdering(ctx, entries[i], "Before")
		return err
	})
	after := map[string][]string{}
	for i, e := range entries {
		after[e.name] = append(after[e.name], afters[i]...)
		for _, later := range befores[i] {
			after[later] = append(after[later], e.name)
		}
	}
	return waves(entries, after), err
}

// readOrdering lists a unit's After= or Before=. It spares systemd the question if the unit cannot have the setting.
func (l *loop) readOrdering(ctx context.Context, e *entry, key string) ([]string, error) {
	if !mentions(l.record(e), key) {
		return nil, nil
	}
	return l.conn.ReadDependencies(ctx, e.name, key)
}

func mentions(r *install.Record, key string) bool {
	return strings.Contains(r.DropIn, key) || r.Content.MayHave(key)
}

// waves puts each entry in a later wave than those that it comes after. A cycle is cut where it is found.
func waves(entries []*entry, after map[string][]string) [][]*entry {
	const unvisited = -1
	depths := map[string]int{}
	for _, e := range entries {
		depths[e.name] = unvisited
	}
	var depth func(name string) int
	depth = func(name string) int {
		if depths[name] == unvisited {
			depths[name] = 0
			for _, earlier := range after[name] {
				if _, ok := depths[earlier]; ok {
					depths[name] = max(depths[name], depth(earlier)+1)
				}
			}
		}
		return depths[name]
	}
	var result [][]*entry
	for _, e := range entries {
		d := depth(e.name)
		for len(result) <= d {
			result = append(result, nil)
		}
		result[d] = append(result[d], e)
	}
	return result
}
