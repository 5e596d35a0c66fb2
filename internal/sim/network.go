package sim

import (
	"slices"
	"time"

	"steward/internal/record"
	"steward/internal/record/codec"
)

// The timeouts of package cluster.
const (
	callTimeout  = 3 * time.Second
	renewTimeout = 1500 * time.Millisecond
	rewatchPause = 200 * time.Millisecond
)

// latency draws the time that one message between a host and the store takes.
func (h *host) latency() time.Duration {
	if h.lags > 0 && h.w.chance(30) {
		return h.w.between(0, 2*callTimeout)
	}
	return h.w.between(0, 5*time.Millisecond)
}

func (h *host) reachesStore() bool { return h.w.store.up && h.cuts == 0 }
func (h *host) hearsStore() bool   { return h.reachesStore() && h.deafness == 0 }

// call sends a request to the store, and calls answered with its outcome or with errUnavailable. As in a
// real network, the request can take effect after its caller has given up on it, or has died.
func (d *daemon) call(timeout time.Duration, request func() error, answered func(error)) {
	d.callDelayed(0, timeout, request, answered)
}

// callDelayed is call for a request that is held back on its way.
func (d *daemon) callDelayed(delay, timeout time.Duration, request func() error, answered func(error)) {
	w, h := d.w, d.host
	began, generation := w.elapsed, w.store.generation
	fail := func() { d.after(began+timeout-w.elapsed, func() { answered(errUnavailable) }) }
	if !h.reachesStore() {
		fail()
		return
	}
	there, back := delay+h.latency(), h.latency()
	inTime := there+back < timeout
	if !inTime {
		fail()
	}
	w.after(there, func() {
		err := errUnavailable
		if w.store.up && w.store.generation == generation {
			err = request()
		}
		switch {
		case !inTime:
		case err == errUnavailable || !h.hearsStore(): //nolint:errorlint // The model wraps no error.
			fail()
		default:
			d.after(back, func() { answered(err) })
		}
	})
}

// watch is a mirror of some keys, or of all. As with etcd, each key's changes come in order, but those
// of different keys need not.
type watch struct {
	d *daemon
	// keys is nil for a watch of everything, which is one stream.
	keys    []record.Key
	changed func()
	ended   func() bool

	// state is nil until the first read.
	state *record.State
	// connection rises whenever the watch breaks, which drops what is on its way. live says that it follows the store.
	connection int
	live       bool
	// due has, for each stream, when its last message arrives.
	due map[record.Key]time.Duration
}

func (d *daemon) watch(keys []record.Key, changed func(), ended func() bool) *watch {
	w := &watch{d: d, keys: keys, changed: changed, ended: func() bool { return d.dead || ended() }, due: map[record.Key]time.Duration{}}
	d.w.store.watches = append(d.w.store.watches, w)
	w.connect()
	return w
}

// connect reads everything, and follows the store from there.
func (w *watch) connect() {
	store, connection := w.d.w.store, w.connection
	w.d.after(w.d.host.latency(), func() {
		if w.ended() || connection != w.connection {
			return
		}
		if !w.d.host.hearsStore() {
			w.lose()
			return
		}
		w.live = true
		w.state = store.read()
		if w.keys != nil {
			w.state = record.NewState()
			w.state.Store, w.state.Revision = store.id, store.state.Revision
			for _, key := range w.keys {
				if e, exists := store.entries[key]; exists {
					codec.Apply(w.state, e)
				}
			}
		}
		w.changed()
	})
}

func (w *watch) lose() {
	w.connection++
	w.live = false
	connection := w.connection
	w.d.after(rewatchPause, func() {
		if connection == w.connection {
			w.connect()
		}
	})
}

func (w *watch) notify(entries []codec.Entry) {
	if !w.live {
		return
	}
	if w.keys == nil {
		state := w.d.w.store.read()
		w.send(record.Key{}, func() { w.state = state })
		return
	}
	for _, e := range entries {
		if slices.Contains(w.keys, e.Key) {
			w.send(e.Key, func() { codec.Apply(w.state, e) })
		}
	}
}

func (w *watch) send(stream record.Key, deliver func()) {
	world, connection := w.d.w, w.connection
	w.due[stream] = max(w.due[stream], world.elapsed+w.d.host.latency())
	w.d.after(w.due[stream]-world.elapsed, func() {
		switch {
		case w.ended() || connection != w.connection:
		case !w.d.host.hearsStore():
			w.lose()
		default:
			deliver()
			w.changed()
		}
	})
}
