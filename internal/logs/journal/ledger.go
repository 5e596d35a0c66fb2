// Package journal reads this host's journal, as far as it is of units that were steward's at the time.
package journal

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"steward/executor"
	"steward/internal/logs"
	"steward/internal/statefile"
	"steward/internal/wake"
)

const (
	// maxFormer is how many units that have left the host are remembered.
	maxFormer = 200
	saveEvery = 2 * time.Second
)

// Ledger knows when each unit was steward's. The host may have had a unit of its own under the same name at other
// times, and those lines are not for the cluster to read. Its methods are safe for concurrent use.
type Ledger struct {
	file    statefile.File[map[string]account]
	unsaved wake.Signal
	// boot is the present one's ID, as the journal writes it.
	boot string

	mu       sync.Mutex
	accounts map[string]account
	former   []string
	// arrival is closed, and replaced, when a unit arrives.
	arrival chan struct{}
}

// OpenLedger reads the ledger in a state directory. If it cannot, it returns an empty one and says why.
func OpenLedger(stateDir, boot string, now time.Time) (*Ledger, error) {
	l := &Ledger{
		file:    statefile.File[map[string]account]{Path: filepath.Join(stateDir, "stays.json"), Format: 1},
		unsaved: wake.NewSignal(), boot: strings.ReplaceAll(boot, "-", ""), accounts: map[string]account{}, arrival: make(chan struct{}),
	}
	saved, err := l.file.Load()
	for unit, a := range saved {
		if a.isHere() && a.latest().Boot != l.boot {
			a = a.left(now, "")
		}
		if len(a.Stays) > 0 {
			l.accounts[unit] = a
		}
	}
	l.pruneFormer()
	return l, err
}

// Observe takes in all the copies that the host has now.
func (l *Ledger) Observe(tenancies []executor.Tenancy, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	present := make(map[string]executor.Tenancy, len(tenancies))
	arrivals, departures := 0, 0
	for _, t := range tenancies {
		present[t.Unit] = t
		if !t.IsStewards {
			continue
		}
		a := l.accounts[t.Unit]
		if !a.isHere() {
			a = a.arrived(t, l.boot, now)
			arrivals++
		}
		if t.Run != a.latest().LastRun {
			a = a.ran(t.Run)
		}
		l.accounts[t.Unit] = a
	}
	for unit, a := range l.accounts {
		if t := present[unit]; a.isHere() && !t.IsStewards {
			l.accounts[unit] = a.left(now, t.HostsRun)
			departures++
		}
	}
	if arrivals+departures > 0 {
		l.pruneFormer()
		l.unsaved.Notify()
	}
	if arrivals > 0 {
		close(l.arrival)
		l.arrival = make(chan struct{})
	}
}

// NoteFailure takes in that a unit is failed or unhealthy now.
func (l *Ledger) NoteFailure(unit string, failure Failure) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accounts[unit]
	if !a.isHere() || failure.Run == "" || failure.Run == a.Failure.Run {
		return
	}
	a.Failure = failure
	l.accounts[unit] = a
	l.unsaved.Notify()
}

// pruneFormer forgets the units that left longest ago, and lists the rest. The caller holds l.mu.
func (l *Ledger) pruneFormer() {
	var former []string
	for unit, a := range l.accounts {
		if !a.isHere() {
			former = append(former, unit)
		}
	}
	slices.SortFunc(former, func(a, b string) int {
		return cmp.Or(l.accounts[b].latest().Until.Compare(l.accounts[a].latest().Until), cmp.Compare(a, b))
	})
	kept := min(len(former), maxFormer)
	for _, unit := range former[kept:] {
		delete(l.accounts, unit)
	}
	l.former = slices.Sorted(slices.Values(former[:kept]))
}

// Former lists the units that have left the host. The caller must not change it.
func (l *Ledger) Former() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.former
}

// matching returns the accounts of the units that match some globs, and a channel that is closed when there may be more.
func (l *Ledger) matching(globs []string) (map[string]account, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	matched := map[string]account{}
	for unit, a := range l.accounts {
		if logs.Matches(globs, unit) {
			matched[unit] = a
		}
	}
	for _, unit := range logs.OwnUnits {
		if logs.Matches(globs, unit) {
			matched[unit] = account{}
		}
	}
	return matched, l.arrival
}

// covers reports whether a line's unit was steward's when it was written.
func (l *Ledger) covers(written line) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.accounts[written.Unit].covers(written) || slices.Contains(logs.OwnUnits, written.Unit)
}

// Run saves the ledger after it has changed, until ctx ends. The disk is kept out of the way of starting units.
func (l *Ledger) Run(ctx context.Context) {
	for l.unsaved.Wait(ctx) {
		wake.Pause(ctx, saveEvery)
		l.save()
	}
	l.save()
}

func (l *Ledger) save() {
	l.mu.Lock()
	accounts := maps.Clone(l.accounts)
	l.mu.Unlock()
	_ = l.file.Save(accounts) // The agent reports a full disk, and only some earlier lines depend on this.
}
