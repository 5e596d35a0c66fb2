package cluster

import (
	"encoding/json"
	"fmt"
	"time"

	"steward/manifest"
	"steward/planner"
)

// The keys, under prefix. Those that end in a slash take a machine's name, or a unit's.
const (
	prefix        = "/steward/"
	leaderKey     = prefix + "leader"
	headKey       = prefix + "head"
	intentKey     = prefix + "intent"
	aliveKey      = prefix + "alive/"
	machineKey    = prefix + "machine/"
	reportKey     = prefix + "report/"
	assignmentKey = prefix + "assignment/"
	overrideKey   = prefix + "override/"
	rolloutKey    = prefix + "rollout/"
)

// Source is what a cluster follows. Every machine must agree on it.
type Source struct {
	Repo   string `json:"repo"` // without scheme or credentials
	Branch string `json:"branch,omitempty"`
	Path   string `json:"path,omitempty"`
	Env    string `json:"env,omitempty"`
}

func (s Source) String() string {
	return fmt.Sprintf("--repo %s --branch %q --path %q --env %q", s.Repo, s.Branch, s.Path, s.Env)
}

// Machine is what a machine says of itself.
type Machine struct {
	ID       string            `json:"id"`
	Boot     string            `json:"boot"`
	Source   Source            `json:"source"`
	Server   bool              `json:"server,omitempty"`
	Facts    manifest.Metadata `json:"facts"`
	Settings manifest.Layer    `json:"settings,omitempty"`
	Sources  map[string]string `json:"sources,omitempty"`
	// Shadowed has, for each key of Settings, what weaker settings of the host say of it.
	Shadowed map[string][]manifest.Source `json:"shadowed,omitempty"`
	// Problems are the faults in its own metadata files, whose last good values stay in force.
	Problems   []string      `json:"problems,omitempty"`
	FenceDelay time.Duration `json:"fenceDelay,omitempty"`
	Stopped    bool          `json:"stopped,omitempty"`
	Left       bool          `json:"left,omitempty"`
}

// Head is the leader's word on the repository and the store.
type Head struct {
	Source Source `json:"source"`
	Epoch  int64  `json:"epoch"`
	// Store is the ID of the etcd cluster in which the epoch began; a restore changes it.
	Store uint64 `json:"store"`
	// Recovering is set from the discovery of a wiped or restored store until it is resumed.
	Recovering bool `json:"recovering,omitempty"`

	// Announced is the branch's tip, and Accepted the last good commit.
	Announced string   `json:"announced,omitempty"`
	Accepted  string   `json:"accepted,omitempty"`
	Subject   string   `json:"subject,omitempty"`
	Refusal   *Refusal `json:"refusal,omitempty"`
	// Spread is the time over which the machines that do not need Accepted at once fetch it.
	Spread time.Duration `json:"spread,omitempty"`
	// FetchError says why the last fetch failed.
	FetchError string `json:"fetchError,omitempty"`
	// Synced is the last Intent.Sync that a fetch has answered.
	Synced int64 `json:"synced,omitempty"`
}

// Refusal says why the announced commit is not the accepted one.
type Refusal struct {
	// Held marks a valid commit that waits for approval; any other is rejected.
	Held     bool     `json:"held,omitempty"`
	Problems []string `json:"problems"`
}

// Verdict is the word for what happened to the commit.
func (r Refusal) Verdict() string {
	if r.Held {
		return "held"
	}
	return "rejected"
}

// Intent holds operators' requests to the leader.
type Intent struct {
	// Sync counts the requests to fetch now.
	Sync  int64          `json:"sync,omitempty"`
	Moves []planner.Move `json:"moves,omitempty"`
	// Resumed is the epoch whose recovery an operator has ended.
	Resumed int64 `json:"resumed,omitempty"`
	// Approved is a held commit that may be applied.
	Approved string `json:"approved,omitempty"`
	// Restarts are units and templates that the leader has yet to begin restarting.
	Restarts []string `json:"restarts,omitempty"`
	Pause    *Pause   `json:"pause,omitempty"`
}

// Pause keeps new commits waiting.
type Pause struct {
	By     string    `json:"by"`
	Reason string    `json:"reason"`
	Since  time.Time `json:"since"`
	Until  time.Time `json:"until,omitzero"`
}

// InForce reports whether there is a pause that has not run out.
func (p *Pause) InForce(now time.Time) bool {
	return p != nil && (p.Until.IsZero() || now.Before(p.Until))
}

func (p *Pause) String() string {
	until := "`stewardd resume`"
	if !p.Until.IsZero() {
		until = p.Until.UTC().Format("2006-01-02 15:04:05 MST")
	}
	return fmt.Sprintf("paused by %s until %s: %s", p.By, until, p.Reason)
}

// Override is one machine's runtime metadata.
type Override struct {
	Values map[string]OverrideValue `json:"values"`
	// Touched is the last write, or when the machine was forgotten for being absent.
	Touched time.Time `json:"touched"`
}

// OverrideValue is one runtime value. A nil Value hides what lower layers set.
type OverrideValue struct {
	Value *string       `json:"value"`
	Set   time.Time     `json:"set"`
	TTL   time.Duration `json:"ttl,omitempty"`
}

// format is the version of every record. A release that changes their meaning raises it.
const format = 1

type record interface {
	Machine | Head | Intent | Override | planner.Assignment | planner.Report | planner.Rollout
}

type envelope[R record] struct {
	Format int `json:"format"`
	Record R   `json:"record"`
}

// FormatError reports a record that this release cannot read.
type FormatError struct {
	Key    string
	Format int
}

func (e *FormatError) Error() string {
	return fmt.Sprintf("etcd key %s has format %d, and this stewardd reads format %d; upgrade stewardd on this host", e.Key, e.Format, format)
}

func encode[R record](r R) string {
	data, _ := json.Marshal(envelope[R]{format, r}) // records hold nothing that JSON cannot
	return string(data)
}

// decode reads a record; no data gives the zero value.
func decode[R record](key string, data []byte) (R, error) {
	var e envelope[R]
	if len(data) == 0 {
		return e.Record, nil
	}
	err := json.Unmarshal(data, &e)
	if e.Format > format {
		return e.Record, &FormatError{key, e.Format}
	}
	if err != nil {
		return e.Record, fmt.Errorf("etcd key %s is not a steward record: %w", key, err)
	}
	return e.Record, nil
}
