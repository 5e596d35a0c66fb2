package journal

import (
	"slices"
	"time"

	"steward/executor"
)

// maxStays is how many stays of one unit are remembered.
const maxStays = 32

// A stay is a time in which a unit was steward's on this host. Runs are given by systemd's IDs.
type stay struct {
	// Boot is the host's, since steward's files do not outlast one.
	Boot string    `json:"boot"`
	From time.Time `json:"from"`
	// Until is zero while the stay lasts.
	Until time.Time `json:"until,omitzero"`
	// FoundRun is steward's although it began before From, when the ledger had yet to hear of the unit.
	FoundRun string `json:"foundRun,omitempty"`
	// LastRun is steward's although the journal may write some of its lines after Until.
	LastRun string `json:"lastRun,omitempty"`
	// RunBefore and RunAfter are of the host's own unit, although they reach into the stay.
	RunBefore string `json:"runBefore,omitempty"`
	RunAfter  string `json:"runAfter,omitempty"`
}

func (s stay) covers(l line) bool {
	switch {
	case l.boot != s.Boot:
		return false
	case l.run == "":
	case l.run == s.RunBefore, l.run == s.RunAfter:
		return false
	case l.run == s.FoundRun, l.run == s.LastRun:
		return true
	}
	return !l.Time.Before(s.From) && (s.Until.IsZero() || l.Time.Before(s.Until))
}

// A Failure is the latest run in which a unit was seen to be failed or unhealthy.
type Failure struct {
	// Run is systemd's ID for it.
	Run string `json:"run"`
	// Installed is when the unit got the version that has failed. It is zero if that is not known.
	Installed time.Time `json:"installed,omitzero"`
}

// An account is what the ledger has of one unit.
type account struct {
	// Stays has the oldest first, and is never changed in place.
	Stays   []stay  `json:"stays"`
	Failure Failure `json:"failure,omitzero"`
}

func (a account) latest() stay { return a.Stays[len(a.Stays)-1] }

func (a account) isHere() bool { return len(a.Stays) > 0 && a.latest().Until.IsZero() }

func (a account) covers(l line) bool {
	return slices.ContainsFunc(a.Stays, func(s stay) bool { return s.covers(l) })
}

// arrived begins a stay. If an earlier stewardd has installed the unit, only its present run is known to be steward's.
func (a account) arrived(t executor.Tenancy, boot string, now time.Time) account {
	begun := stay{Boot: boot, From: t.InstalledAt, RunBefore: t.HostsRun}
	if t.InstalledAt.IsZero() {
		begun.From, begun.FoundRun = now, t.Run
	}
	a.Stays = append(slices.Clone(a.Stays[max(0, len(a.Stays)+1-maxStays):]), begun)
	return a
}

func (a account) ran(run string) account {
	s := a.latest()
	s.LastRun = run
	return a.withLatest(s)
}

// left ends the stay. hostsRun is the one that has displaced the copy, if any has.
func (a account) left(now time.Time, hostsRun string) account {
	s := a.latest()
	s.Until, s.RunAfter = now, hostsRun
	return a.withLatest(s)
}

func (a account) withLatest(s stay) account {
	a.Stays = append(slices.Clone(a.Stays[:len(a.Stays)-1]), s)
	return a
}
