package record

import (
	"slices"
	"time"
)

// Trial is what a rollout remembers of a copy that it has changed. It is zero outside a rollout.
type Trial struct {
	// Previous is the copy's last good version, to which a rollback returns it.
	Previous *Version `json:"previous,omitempty"`
	// WasUnhealthy is set if the copy was already broken when the rollout reached it. Its failures then
	// do not halt the rollout.
	WasUnhealthy bool `json:"excused,omitempty"`
	// Was is what the copy was doing at that version.
	Was Activity `json:"was,omitempty"`
	// Dependents are the units that systemd restarts with the copy, until they are healthy again.
	Dependents []string `json:"dependents,omitempty"`
	// RestartedWith joins the RestartsWith of the versions that the copy has had between Previous and its
	// present one. Its machine may still have any of them installed.
	RestartedWith []string `json:"restartedWith,omitempty"`
}

// Activity is what a copy was doing before a change, as far as that bears on judging or undoing the change.
type Activity string

// The activities.
const (
	// Resting stands for all but the others, and for what is not known.
	Resting Activity = ""
	// Serving means that the copy was meant to stay active, and was.
	Serving Activity = "serving"
	// Finished means that the copy was a job that had run to its end.
	Finished Activity = "finished"
)

// OnTrial reports whether an unfinished rollout has changed the copy.
func (t Trial) OnTrial() bool { return t.Previous != nil }

// Counts reports whether the copy is on trial and its failure would be the new version's fault.
func (t Trial) Counts() bool { return t.OnTrial() && !t.WasUnhealthy }

func (t Trial) sameTrial(u Trial) bool {
	samePrevious := t.Previous == u.Previous || t.OnTrial() && u.OnTrial() && t.Previous.Equal(*u.Previous)
	return samePrevious && t.WasUnhealthy == u.WasUnhealthy && t.Was == u.Was &&
		slices.Equal(t.Dependents, u.Dependents) && slices.Equal(t.RestartedWith, u.RestartedWith)
}

// ReturnsFinished reports whether a rollback has taken a job back to a version that had run to its end.
func (c Copy) ReturnsFinished() bool { return c.OnTrial() && c.Was == Finished && c.Same(*c.Previous) }

// Watch is what a copy keeps of its trial once its rollout has ended well, so that a late failure can be undone.
type Watch struct {
	// Previous and Was are the trial's.
	Previous Version  `json:"previous"`
	Was      Activity `json:"was,omitempty"`
	// Until is when crashes stop counting against the version.
	Until time.Time `json:"until"`
	// Untried is set until the version has run on this machine. The watch then lasts beyond Until.
	Untried bool `json:"untried,omitempty"`
}

// InForce reports whether there is a watch, and a failure may still be put down to the version.
func (w *Watch) InForce(now time.Time) bool { return w != nil && (w.Untried || now.Before(w.Until)) }

func (w *Watch) equal(other *Watch) bool {
	if w == nil || other == nil {
		return w == other
	}
	return w.Previous.Equal(other.Previous) && w.Was == other.Was && w.Until.Equal(other.Until) && w.Untried == other.Untried
}

// Fallback is the version that the copy may yet be taken back to, or nil if there is none.
func (c Copy) Fallback() *Version {
	if c.Previous == nil && c.Watch != nil {
		return &c.Watch.Previous
	}
	return c.Previous
}
