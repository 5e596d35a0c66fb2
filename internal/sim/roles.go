package sim

import (
	"slices"
	"time"
)

// clashRoles gives each host both roles for a time, if they disagree on a value that templates read and that
// nothing stronger settles. The manual says that the machine then keeps what it has.
func clashRoles(w *world) {
	state := w.store.state
	accepted := slices.IndexFunc(w.git.commits, func(c *commit) bool { return c.ID == state.Head.Accepted })
	if accepted < 0 || state.Head.Accepted != state.Head.Announced {
		return // A commit that is waiting could make the roles agree.
	}
	const key = "metadata pool"
	tree := w.git.commits[accepted].tree
	even, odd := tree.Get("roles/even.yaml", key), tree.Get("roles/odd.yaml", key)
	if even == "" || odd == "" || even == odd {
		return
	}
	if tree.Get("roles/even.yaml", "state") != "" || tree.Get("roles/odd.yaml", "state") != "" {
		return // To gain that role would drain the machine.
	}
	lasts := time.Second + w.lasting()
	for _, h := range w.hosts {
		_, isSetAtRunTime := state.Overrides[h.name].Values["pool"]
		if !isSetAtRunTime && tree.Get("machines/"+h.name+".yaml", key) == "" {
			w.override(h, "role", new("even,odd"), lasts)
		}
	}
}
