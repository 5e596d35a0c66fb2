package leader

import "time"

// alarm is the earliest of the times at which a pass must run again.
type alarm time.Time

func (a *alarm) by(t time.Time) {
	if t.Before(time.Time(*a)) {
		*a = alarm(t)
	}
}

// due reports whether a time has come, and otherwise sets the alarm for it.
func due(t, now time.Time, again *alarm) bool {
	if now.Before(t) {
		again.by(t)
		return false
	}
	return true
}
