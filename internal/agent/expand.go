package agent

import (
	"reflect"
	"time"

	"steward/manifest"
	"steward/planner"
)

// reloadSettles is how long a copy gets to finish with an old list of addresses. Most daemons'
// reload commands only send a signal, and return before it has had its effect.
const reloadSettles = time.Second

// expansion is a copy's shipped files with their templates filled in.
type expansion struct {
	hash         string
	surroundings manifest.Surroundings
	shipped      []manifest.Shipped
	err          error
	// stale holds from a change of addresses until settled, which is set once systemd has done the reload.
	stale   bool
	settled time.Time
}

// expand brings the expansions up to date. Templates run only when their input changes.
func (l *loop) expand() {
	assignment, next := l.held.Assignment, map[string]*expansion{}
	for _, c := range assignment.Copies {
		content := l.held.Contents[l.held.Last[c.Unit]]
		if c.Phase != planner.Run || content == nil || len(content.Shipped) == 0 {
			continue
		}
		in := manifest.Surroundings{Machine: l.Name, Metadata: assignment.Metadata, Port: c.Port, Addresses: map[string][]manifest.Address{}}
		for _, glob := range content.Discover {
			in.Addresses[glob] = assignment.Addresses[glob]
		}
		last := l.expansions[c.Unit]
		if next[c.Unit] = last; last != nil && last.hash == content.Hash && reflect.DeepEqual(last.surroundings, in) {
			continue
		}
		e := &expansion{hash: content.Hash, surroundings: in, stale: len(content.Discover) > 0}
		if e.shipped, e.err = content.Expand(in); e.err != nil && (last == nil || last.err == nil) {
			l.Log.Error("keeping the unit and its files as they are", "unit", c.Unit, "reason", e.err)
		}
		next[c.Unit] = e
	}
	l.expansions = next
}

// settle notes the copies that have loaded their addresses.
func (l *loop) settle(now situation) {
	for unit, e := range l.expansions {
		switch {
		case !e.stale || !now.acted || now.installed(unit).Reloading:
		case e.settled.IsZero():
			e.settled = time.Now().Add(reloadSettles)
			time.AfterFunc(reloadSettles, l.changed.Notify)
		case !time.Now().Before(e.settled):
			e.stale = false
		}
	}
}
