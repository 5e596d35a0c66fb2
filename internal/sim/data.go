package sim

import (
	"steward/internal/sim/history"
	"steward/internal/sim/worktree"
)

var (
	pushRename = pushing(func(w *world) string { return w.author.Rename() })
	pushSwitch = pushing(func(w *world) string { return w.author.Switch() })
)

// releaseData notes that an operator lets units leave a machine's data behind.
func (w *world) releaseData(machine string) {
	w.history.Data.Releases = append(w.history.Data.Releases, history.DataRelease{At: w.elapsed, Machine: machine})
}

// noteLineages tells the history which units have shared their data, by all the commits that were made.
func (w *world) noteLineages() {
	data := &w.history.Data
	data.Lineages, data.Unbound = map[string]string{}, map[string]bool{}
	for _, c := range w.git.commits {
		for _, f := range c.families {
			data.Lineages[f.Name] = worktree.Lineage(f.Name)
		}
		for _, lineage := range c.tree.FreeToMove() {
			data.Unbound[lineage] = true
		}
	}
}
