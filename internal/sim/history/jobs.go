package history

import (
	"fmt"
	"slices"
	"time"
)

// Deed is one doing of some work that is to be done once: a version of a job, or a due time of a timer.
type Deed struct {
	Unit, Machine, Work string
	At                  time.Duration
	// Request is the operator's latest request for a run that had reached the copy, or 0.
	Request int64
	// Done is set once the job has succeeded, or the timer has fired. DoneAt is when.
	Done   bool
	DoneAt time.Duration
	// Stores and Disks count those that had been lost so far.
	Stores, Disks int
}

// doneOnce checks that no work begins again once it is done, unless an operator has asked for that.
func doneOnce(h *History) error {
	for i, again := range h.Deeds {
		earlier := slices.DeleteFunc(slices.Clone(h.Deeds[:i]), func(d Deed) bool { return d.Unit != again.Unit || !h.mustBeKnown(d, again) })
		if !slices.ContainsFunc(earlier, func(d Deed) bool { return d.Request >= again.Request }) {
			continue
		}
		if j := slices.IndexFunc(earlier, func(d Deed) bool { return d.Work == again.Work }); j >= 0 {
			first := earlier[j]
			return fmt.Errorf("%s runs for %s on %s at %.3f, and had on %s at %.3f", again.Unit, again.Work, again.Machine, again.At.Seconds(), first.Machine, first.At.Seconds())
		}
	}
	return nil
}

// mustBeKnown reports whether a deed is outside the limits that docs/jobs.md states, by the time of a later
// one. A fault may keep it from being reported until the cluster is calm. And it is lost with both the store and a disk.
func (h *History) mustBeKnown(d, later Deed) bool {
	if !d.Done || later.Stores > d.Stores && later.Disks > d.Disks {
		return false
	}
	return slices.ContainsFunc(h.Rounds, func(r Round) bool {
		hasNoFault := r.Kind == Releases && r.From <= d.At && (r.To == 0 || later.At <= r.To)
		return d.DoneAt <= later.At && hasNoFault || d.DoneAt < r.Calm && r.Calm <= later.At
	})
}
