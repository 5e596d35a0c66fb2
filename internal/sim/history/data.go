package history

import (
	"fmt"
	"slices"
	"time"
)

// Data says which runs share their data, and what has released it.
type Data struct {
	// Lineages has, for each unit with a state directory, a name that all its earlier and later names share.
	Lineages map[string]string
	// Unbound has the lineages that some commit has allowed to start away from their data.
	Unbound  map[string]bool
	Releases []DataRelease
}

// DataRelease is an operator's word that units may leave the data on a machine behind.
type DataRelease struct {
	At      time.Duration
	Machine string
}

// comesBackToData checks that each run of a unit with a state directory, under whatever name, is on the machine of the
// one before. A release holds for good, since a restored store can bring an old request back.
func comesBackToData(h *History) error {
	return h.eachSuccession(func(earlier, run Run) error {
		released := slices.ContainsFunc(h.Data.Releases, func(r DataRelease) bool { return r.Machine == earlier.Machine && r.At <= run.From })
		if run.Machine == earlier.Machine || released || h.Data.Unbound[h.Data.Lineages[run.Unit]] || h.beyondFencing(run) || h.beyondFencing(earlier) {
			return nil
		}
		return fmt.Errorf("%s, although its data is with %s", run, earlier)
	})
}

// neverUnderTwoNames checks that a renamed unit starts only once its earlier name has stopped.
func neverUnderTwoNames(h *History) error {
	return h.eachSuccession(func(earlier, run Run) error {
		overlaps := !earlier.Ended || earlier.To > run.From
		if overlaps && !h.beyondFencing(earlier) && !h.beyondFencing(run) {
			return fmt.Errorf("%s overlaps %s", run, earlier)
		}
		return nil
	})
}

// eachSuccession checks each run that has data against the one that had that data before it.
func (h *History) eachSuccession(check func(earlier, run Run) error) error {
	latest := map[string]Run{}
	for _, run := range h.Runs {
		lineage := h.Data.Lineages[run.Unit]
		if earlier, has := latest[lineage]; has && lineage != "" {
			if err := check(earlier, run); err != nil {
				return err
			}
		}
		latest[lineage] = run
	}
	return nil
}
