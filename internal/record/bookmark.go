package record

import "time"

// Bookmark says how far a machine has got with a task, so that the next goes on from there.
type Bookmark struct {
	// Revision is the last of the store's that has been dealt with.
	Revision int64 `json:"revision,omitempty"`
	// Statuses is what the forge has been told.
	Statuses Statuses `json:"statuses,omitzero"`
	// Greeted tells the hook that last took a post from others. It is too short to give its URL away.
	Greeted string `json:"greeted,omitempty"`
	// Setback is zero unless the last post has failed.
	Setback Setback `json:"setback,omitzero"`
}

// RecordedKey is the bookmark of the last state whose events are all stored.
var RecordedKey = BookmarkKind.Of("recorded")

// Audience is someone outside the cluster who is told what happens in it.
type Audience string

// The audiences.
const (
	// Forge gets commit statuses.
	Forge Audience = "forge"
	// Hook gets notifications.
	Hook Audience = "hook"
)

// Audiences lists every audience.
var Audiences = []Audience{Forge, Hook}

// BookmarkKey is where the audience's bookmark is kept.
func (a Audience) BookmarkKey() Key { return BookmarkKind.Of(string(a)) }

// TellerKey is held by the machine that tells the audience.
func (a Audience) TellerKey() Key { return TellerKind.Of(string(a)) }

// ClusterName is what the audiences know a cluster by.
type ClusterName string

// Setback is a post that has failed, and the pause that every machine keeps after it.
type Setback struct {
	Machine string        `json:"machine"`
	Reason  Reason        `json:"cause"`
	Pause   time.Duration `json:"pause"`
	Until   time.Time     `json:"until"`
	// Asked says that the other side has asked for the pause, so nothing ends it early.
	Asked bool `json:"asked,omitempty"`
}

// IsZero reports whether there is no setback.
func (s Setback) IsZero() bool { return s.Reason.IsZero() }

// Statuses is what a forge has been told of the history.
type Statuses struct {
	// Context is the name of the cluster's status. It is empty before the first.
	Context string `json:"context,omitempty"`
	// Told is keyed by the deployments' numbers.
	Told map[int64]Told `json:"told,omitempty"`
	// Pending has the statuses that may be pending on the forge. None is forgotten before it has been ended.
	Pending []PendingStatus `json:"pending,omitempty"`
}

// Told is how far the commits of one deployment have been given its outcome.
type Told struct {
	// Digest stands for the outcome.
	Digest string `json:"digest"`
	// Commits counts those that are dealt with: the tip first, and then the earlier ones in their order.
	Commits int `json:"commits,omitempty"`
}

// PendingStatus identifies a status on the forge.
type PendingStatus struct {
	Commit  string `json:"commit"`
	Context string `json:"context"`
	// Pipeline is the one that GitLab has put it in, if that is known.
	Pipeline int64 `json:"pipeline,omitempty"`
}
