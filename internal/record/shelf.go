package record

import (
	"fmt"
	"time"
)

// EventLifetime is how long a stored event is shown.
const EventLifetime = 30 * 24 * time.Hour

// Shelf is a sort of stored event. Each has room of its own, so a flood of one sort pushes out no other.
type Shelf string

// The shelves.
const (
	// ClusterShelf has commits, rollouts, moves and machines.
	ClusterShelf Shelf = "cluster"
	CommandShelf Shelf = "command"
	// CopyShelf has starts and stops.
	CopyShelf Shelf = "copy"
	// FailureShelf has the failures of copies, and the restarts that steward's orders did not cause.
	FailureShelf Shelf = "failure"
	// RoutineShelf has triggered runs and routine commands.
	RoutineShelf Shelf = "routine"
)

// Shelves lists every shelf.
var Shelves = []Shelf{ClusterShelf, CommandShelf, CopyShelf, FailureShelf, RoutineShelf}

// Room is how many events the shelf keeps.
func (s Shelf) Room() int {
	if s == CopyShelf {
		return 5000
	}
	return 2000
}

// KeyAt is the key of the shelf's event of some time. Keys sort by time.
func (s Shelf) KeyAt(at time.Time) Key {
	return LoggedKind.Of(fmt.Sprintf("%s/%019d", s, max(0, at.UnixNano())))
}

// Shelf says where the event is kept.
func (e Event) Shelf() Shelf {
	switch e.Kind {
	case CommandGiven:
		if e.Routine {
			return RoutineShelf
		}
		return CommandShelf
	case RunTriggered, RunFinished:
		return RoutineShelf
	case CopyCrashed, CopyFailed, CopyBlocked, CopyUnhealthy:
		return FailureShelf
	case CopyStarted, CopyRestarted, CopyUpdated, CopyStopped:
		if e.Reason.Code == LastRunFailed || e.Reason.Code == NotOrdered {
			return FailureShelf
		}
		return CopyShelf
	}
	return ClusterShelf
}

// Key is the stored event's. Two events of one shelf must not have the same nanosecond.
func (e Event) Key() Key { return e.Shelf().KeyAt(e.At) }
