// Package journal reads this host's journal, as far as it is of units that were steward's at the time.
package journal

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"steward/internal/logs"
	"steward/internal/statefile"
	"steward/internal/wake"
)

const (
	// maxFormer is how many units that have left the host are remembered, and maxStays how many stays of each.
	maxFormer = 200
	maxStays  = 32
	// lateLines is how long after a unit has left the journal may still be writing its lines.
	lateLines = time.Second
	saveEvery = 2 * time.Second
)

// A stay is a time in which a unit was steward's on this host. From is zero if it began before the ledger did,
// and Until while it lasts.
type stay struct {
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

// A failure is the latest run in which a unit was seen to be broken.
type failure struct {
	// Run is systemd's ID for it, and Installed is when its content was.
	Run       string    `json:"run"`
	Installed time.Time `json:"installed,omitzero"`
}

// An account is what the ledger has of one unit.
type account struct {
	// Stays has the oldest first, and is never empty or changed in place.
	Stays   []stay  `json:"stays"`
	Failure failure `json:"failure,omitzero"`
}

func (a account) latest() stay { return a.Stays[len(a.Stays)-1] }

func (a account) isHere() bool { return len(a.Stays) > 0 && a.latest().Until.IsZero() }

func (a account) covers(t time.Time) bool {
	return slices.ContainsFunc(a.Stays, func(s stay) bool { return !t.Before(s.From) && (s.Until.IsZero() || t.Before(s.Until.Add(lateLines))) })
}

// arrived begins a stay. One that an earlier stewardd has installed, at a time that is not known, follows on the last.
func (a account) arrived(installed time.Time) account {
	if installed.IsZero() && len(a.Stays) > 0 {
		installed = a.latest().Until
	}
	a.Stays = append(slices.Clone(a.Stays[max(0, len(a.Stays)+1-maxStays):]), stay{From: installed})
	return a
}

func (a account) left(now time.Time) account {
	a.Stays = slices.Clone(a.Stays)
	a.Stays[len(a.Stays)-1].Until = now
	return a
}

// A Copy is a unit that steward has installed on this host.
type Copy struct {
	Unit string
	// Installed is when it got its content. It is zero if an earlier stewardd gave it that.
	Installed time.Time
	// BrokenRun is systemd's ID for its run, while it is failed or unhealthy.
	BrokenRun string
}

// Ledger knows when each unit was steward's. The host may have had a unit of its own under the same name at other
// times, and those lines are not for the cluster to read. Its methods are safe for concurrent use.
type Ledger struct {
	file    statefile.File[map[string]account]
	unsaved wake.Signal

	mu       sync.Mutex
	accounts map[string]account
	former   []string
	// arrival is closed, and replaced, when a unit arrives.
	arrival chan struct{}
}

// OpenLedger reads the ledger in a state directory. If it cannot, it returns an empty one and says why.
func OpenLedger(stateDir string) (*Ledger, error) {
	l := &Ledger{
		file:    statefile.File[map[string]account]{Path: filepath.Join(stateDir, "stays.json"), Format: 1},
		unsaved: wake.NewSignal(), accounts: map[string]account{}, arrival: make(chan struct{}),
	}
	saved, err := l.file.Load()
	maps.Copy(l.accounts, saved)
	maps.DeleteFunc(l.accounts, func(_ string, a account) bool { return len(a.Stays) == 0 })
	l.pruneFormer()
	return l, err
}

// Observe takes in all the copies that the host has now.
func (l *Ledger) Observe(copies []Copy, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	here := make(map[string]bool, len(copies))
	arrivals, departures := 0, 0
	for _, c := range copies {
		here[c.Unit] = true
		a := l.accounts[c.Unit]
		if !a.isHere() {
			a = a.arrived(c.Installed)
			arrivals++
		}
		if c.BrokenRun != "" {
			a.Failure = failure{Run: c.BrokenRun, Installed: c.Installed}
		} else if c.Installed.After(a.Failure.Installed) && a.Failure.Run != "" && now.Sub(c.Installed) < saveEvery {
			l.unsaved.Notify() // A failure that a rollback has ended cannot be seen again.
		}
		l.accounts[c.Unit] = a
	}
	for unit, a := range l.accounts {
		if a.isHere() && !here[unit] {
			l.accounts[unit] = a.left(now)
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
			matched[unit] = account{Stays: []stay{{}}}
		}
	}
	return matched, l.arrival
}

// covers reports whether a unit was steward's at some time.
func (l *Ledger) covers(unit string, t time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.accounts[unit].covers(t) || slices.Contains(logs.OwnUnits, unit)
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
