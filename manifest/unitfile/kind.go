package unitfile

import (
	"path"

	"steward/manifest/diag"
)

// Kind is a type of unit, written as the ending of its name with the dot.
type Kind string

// The kinds of unit that systemd reads from files.
const (
	Service   Kind = ".service"
	Socket    Kind = ".socket"
	Timer     Kind = ".timer"
	Path      Kind = ".path"
	Mount     Kind = ".mount"
	Automount Kind = ".automount"
	Swap      Kind = ".swap"
	Target    Kind = ".target"
	Slice     Kind = ".slice"
	Device    Kind = ".device"
)

// kindInfo is what differs from one kind to the next.
type kindInfo struct {
	// section holds the settings that only this kind has.
	section string
	// starts is the kind of the unit that a trigger starts by default. It is empty for other kinds.
	starts Kind
	// startsKey is the key in section with which a trigger names another unit to start.
	startsKey string
}

var kinds = map[Kind]kindInfo{
	Service:   {section: "Service"},
	Socket:    {section: "Socket", starts: Service, startsKey: "Service"},
	Timer:     {section: "Timer", starts: Service, startsKey: "Unit"},
	Path:      {section: "Path", starts: Service, startsKey: "Unit"},
	Mount:     {section: "Mount"},
	Automount: {section: "Automount", starts: Mount},
	Swap:      {section: "Swap"},
	Target:    {section: "Target"},
	Slice:     {section: "Slice"},
	Device:    {section: "Device"},
}

// KindOf returns the ending of a name or path. [Kind.Known] tells whether that is a kind of unit.
func KindOf(name string) Kind { return Kind(path.Ext(name)) }

// SuggestKind returns the kind that an ending is most likely a misspelling of, or "" if none is close.
func SuggestKind(ending string) Kind {
	var endings []string
	for kind := range kinds {
		endings = append(endings, string(kind))
	}
	return Kind(diag.Suggest(ending, endings))
}

// Known reports whether k is one of systemd's kinds.
func (k Kind) Known() bool { return k.Section() != "" }

// Section returns the kind's own section, such as "Service". It is empty for an unknown kind.
func (k Kind) Section() string { return kinds[k].section }

// IsTrigger reports whether a unit of this kind starts another, as a timer does.
func (k Kind) IsTrigger() bool { return k.Starts() != "" }

// Starts returns the kind of unit that a trigger starts unless it names another. It is empty for other kinds.
func (k Kind) Starts() Kind { return kinds[k].starts }
