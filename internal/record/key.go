package record

import "strings"

// Kind is a kind of record in etcd. One that ends in a slash has a record for each name.
type Kind string

// The kinds of record. A rollout is named after the family that leads it, a job after its unit, and the rest after machines.
const (
	// LeaderKind, GraceKind and AliveKind hold nothing but a lease.
	LeaderKind     Kind = "leader"
	GraceKind      Kind = "grace"
	AliveKind      Kind = "alive/"
	HeadKind       Kind = "head"
	IntentKind     Kind = "intent"
	OutcomesKind   Kind = "outcomes"
	MachineKind    Kind = "machine/"
	ReportKind     Kind = "report/"
	AssignmentKind Kind = "assignment/"
	OverrideKind   Kind = "override/"
	HoldingsKind   Kind = "data/"
	RolloutKind    Kind = "rollout/"
	JobKind        Kind = "job/"

	MaintenanceKind Kind = "maintenance"
	EnrolmentKind   Kind = "enrolment/"
)

// Aside begins the kinds that no plan depends on. They sort after all the others, so one range of keys leaves them out.
const Aside = "~"

// The kinds that are kept aside.
const (
	TokenKind Kind = Aside + "token/"
	AskKind   Kind = Aside + "ask/"
	// DeploymentKind is named by number, and LoggedKind, which is for events, by [Event.Key].
	DeploymentKind Kind = Aside + "history/"
	LoggedKind     Kind = Aside + "event/"
	// BookmarkKind is named after a task that one machine hands on to the next.
	BookmarkKind Kind = Aside + "bookmark/"
	// TellerKind is named after an [Audience], and holds nothing but the lease of the machine that tells it.
	TellerKind Kind = Aside + "teller/"
	NameKind   Kind = Aside + "name"
)

// The keys of which there is only one.
var (
	LeaderKey   = Key{Kind: LeaderKind}
	GraceKey    = Key{Kind: GraceKind}
	HeadKey     = Key{Kind: HeadKind}
	IntentKey   = Key{Kind: IntentKind}
	OutcomesKey = Key{Kind: OutcomesKind}

	MaintenanceKey = Key{Kind: MaintenanceKind}
	NameKey        = Key{Kind: NameKind}
)

// Key names one record.
type Key struct {
	Kind Kind
	Name string
}

// Of returns the key of the record with a name.
func (k Kind) Of(name string) Key { return Key{k, name} }

// ParseKey reads a key as String writes it. The kind may be one that only a later release knows.
func ParseKey(text string) Key {
	end := strings.IndexByte(text, '/') + 1
	if end == 0 {
		return Key{Kind: Kind(text)}
	}
	return Key{Kind(text[:end]), text[end:]}
}

// String gives the key in etcd, without steward's prefix.
func (k Key) String() string { return string(k.Kind) + k.Name }

// MarshalText lets keys index a map in JSON.
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (k *Key) UnmarshalText(text []byte) error {
	*k = ParseKey(string(text))
	return nil
}
