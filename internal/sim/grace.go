package sim

import (
	"time"

	"steward/internal/agent"
	"steward/internal/cluster/txn"
	"steward/internal/record"
)

// leaveGrace is the agent's. It ends with a call of exit, which must end the daemon.
func (d *daemon) leaveGrace(exit func()) {
	if !d.host.isServer() {
		exit()
		return
	}
	d.after(agent.GraceTimeout, exit)
	d.askForGrace(exit)
}

func (d *daemon) askForGrace(exit func()) {
	store, needed := d.w.store, false
	d.call(callTimeout, func() (err error) {
		if needed = txn.NeedsGrace(store.read(), d.host.name, d.w.servers); needed {
			_, err = store.write(txn.AskForGrace(store.grantFor(record.GraceLease)))
		}
		return err
	}, func(err error) {
		switch {
		case err != nil:
			d.askForGrace(exit)
		case needed:
			d.w.logf(d.host.name, "asks for a grace")
			d.awaitGrace(exit)
		default:
			exit()
		}
	})
}

func (d *daemon) awaitGrace(exit func()) {
	var mirror *watch
	takenUp := false
	mirror = d.watch(nil, func() {
		if takenUp = txn.GraceTakenUp(mirror.state, d.host.name); takenUp {
			d.after(agent.GraceLinger, exit)
		}
	}, func() bool { return takenUp })
}

// stopQuorum stops stewardd on most or all of the servers, at once or in turn, for less than a grace.
func stopQuorum(w *world) {
	w.takeQuorum(func(h *host) { stopDaemonFor(w, h, w.between(15*time.Second, 4*time.Minute)) })
}

// endQuorum reboots or stops most or all of the servers, for any time.
func endQuorum(w *world) {
	w.takeQuorum(pick(w, w.rebootOne, func(h *host) { stopDaemonFor(w, h, pick(w, w.lasting(), 6*time.Minute)) }))
}

// loseHostInGrace cuts a host off around the beginning, the middle or the end of a grace, for long enough that its
// units fail over. That is a client with a fenced unit, if there is one.
func loseHostInGrace(w *world) {
	if w.servers == 0 {
		return
	}
	h, outage := w.victim(), w.between(time.Second, 20*time.Second)
	w.eachUnit(func(other *host, u *unit) {
		if !other.isServer() && u.bound() {
			h = other
		}
	})
	w.takeQuorum(func(server *host) { stopDaemonFor(w, server, outage) })
	w.until(pick(w, w.moment(), w.moment(), outage/2, outage/2, outage, outage+record.GraceLease+w.between(0, time.Second)), func() {
		d := pick(w, time.Minute, 6*time.Minute)
		w.fault("%s is cut off for %s", h.name, d)
		w.raise(&h.cuts, d)
	})
}

func (w *world) takeQuorum(stop func(*host)) {
	if w.servers == 0 {
		return
	}
	count, apart := pick(w, w.servers/2+1, w.servers), pick(w, 0, w.moment(), w.between(0, 5*time.Second))
	for i, index := range w.random.Perm(w.servers)[:count] {
		w.until(time.Duration(i)*apart, func() {
			stop(w.hosts[index])
			w.faultsEnd = max(w.faultsEnd, w.elapsed+2*agent.GraceTimeout)
		})
	}
}
