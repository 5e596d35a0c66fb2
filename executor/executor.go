package executor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"steward/executor/decide"
	"steward/executor/install"
	"steward/executor/systemd"
	"steward/internal/wake"
)

const (
	firstRedial = 10 * time.Millisecond
	maxRedial   = time.Second
	// lastPassTime is how long a pass may go on after Run is told to end, to record the starts that it made.
	lastPassTime = 2 * time.Second
)

// Options are an executor's settings.
type Options struct {
	// StateDir is where the host's files are kept while shipped ones stand in their place, and where artifacts are.
	StateDir string
	// AgeIdentity is the file with the keys that decrypt secrets. The default is the host's Ed25519 SSH key.
	AgeIdentity string
	// Tenancies, if set, is told in each pass after the files have changed, and before any job is queued. So it knows
	// of a copy before that starts, and of its end before the host's own unit starts again. It must not block.
	Tenancies func([]Tenancy)
}

// Executor keeps the machine's units in line with the latest [Goal]. Its methods are safe for concurrent use.
type Executor struct {
	log     *slog.Logger
	options Options
	// openStore reads the records the first time that it is called.
	openStore func() (*install.Store, error)

	goal   atomic.Pointer[Goal]
	status atomic.Pointer[Status]
	// systemdVersion is read on each connection, since a daemon-reexec may bring another.
	systemdVersion atomic.Int64
	// wake starts a pass of the loop, and changed tells the caller of a new status.
	wake, changed wake.Signal
}

// New returns an executor that does nothing until it is run and given a goal.
func New(log *slog.Logger, options Options) *Executor {
	e := &Executor{
		log:       log,
		options:   options,
		openStore: sync.OnceValues(func() (*install.Store, error) { return openStore(options.StateDir) }),
		wake:      wake.NewSignal(),
		changed:   wake.NewSignal(),
	}
	e.status.Store(&Status{})
	return e
}

func openStore(stateDir string) (*install.Store, error) {
	dir, err := filepath.Abs(stateDir)
	if err != nil {
		return nil, err
	}
	return install.Open("/", dir)
}

// Run works until ctx ends, and then returns nil with every unit left as it is. It fails only
// if there is no systemd, no permission to use it, or a record that it cannot read.
func (e *Executor) Run(ctx context.Context) error {
	if _, err := os.Stat("/run/systemd/system"); err != nil {
		return errors.New("systemd is not running here (there is no /run/systemd/system): run stewardd on a host that booted with systemd")
	}
	if os.Geteuid() != 0 {
		return fmt.Errorf("user %d may not manage systemd's units: run stewardd as root", os.Geteuid())
	}
	store, err := e.openStore()
	if err != nil {
		return fmt.Errorf("read the record of installed units: %w", err)
	}
	l := &loop{Executor: e, store: store, entries: map[string]*entry{}, traces: map[string]decide.Trace{}, needsResolve: true}
	l.loadRefusals()
	stopFetching, err := l.startCache(ctx)
	if err != nil {
		return err
	}
	defer stopFetching()
	l.monitor = systemd.NewMonitor(e.wake.Notify)
	l.files = newFileWatcher(e.wake.Notify, l.monitor.Watches)
	stopWatching, err := l.files.start()
	if err != nil {
		e.log.Warn("cannot watch unit files; edits will be undone late", "error", err)
	} else {
		defer stopWatching()
	}
	return l.stayConnected(ctx)
}

// stayConnected runs the loop over one connection after another: daemon-reexec closes them.
func (l *loop) stayConnected(ctx context.Context) error {
	// Connections outlast ctx by lastPassTime.
	connCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stopAfterFunc := context.AfterFunc(ctx, func() { time.AfterFunc(lastPassTime, cancel) })
	defer stopAfterFunc()

	for wait := firstRedial; ; wait = min(2*wait, maxRedial) {
		began := time.Now()
		conn, err := systemd.Dial(connCtx, l.monitor)
		if errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("connect to systemd: %w: let stewardd reach %s", err, systemd.Socket)
		}
		if err == nil {
			l.conn = conn
			err = l.run(connCtx, ctx.Done())
			conn.Close()
		}
		if ctx.Err() != nil {
			return nil
		}
		if time.Since(began) > maxRedial {
			wait = firstRedial
		}
		if wait == firstRedial {
			l.log.Warn("lost systemd; reconnecting", "error", err)
		}
		if !wake.Pause(ctx, wait) {
			return nil
		}
	}
}

// Set replaces the goal, and never blocks. Until the first call, nothing is started, stopped or removed.
func (e *Executor) Set(goal Goal) {
	goal.Copies = slices.Clone(goal.Copies)
	goal.Candidates = slices.Clone(goal.Candidates)
	e.goal.Store(&goal)
	e.wake.Notify()
}

// Status returns a snapshot.
func (e *Executor) Status() Status {
	status := *e.status.Load()
	status.Copies = slices.Clone(status.Copies)
	return status
}

// SystemdVersion returns the release of the host's systemd, such as 252, or 0 until Run has connected to it.
func (e *Executor) SystemdVersion() int { return int(e.systemdVersion.Load()) }

// Changed is signalled when Status changes.
func (e *Executor) Changed() <-chan struct{} { return e.changed }

// Foreign returns those of the names that the host has units of its own for, even while they are
// taken over. Masks, aliases, generated and transient units, and instances of templates all count.
func (e *Executor) Foreign(names iter.Seq[string]) []string {
	store, err := e.openStore()
	if err != nil {
		return nil // Run reports it.
	}
	host := store.Scan()
	var foreign []string
	for name := range names {
		if host.Find(name) != "" {
			foreign = append(foreign, name)
		}
	}
	return foreign
}

// ShuttingDown reports whether systemd is shutting the machine down. It also works after Run has returned.
func (e *Executor) ShuttingDown(ctx context.Context) bool {
	conn, err := systemd.Dial(ctx, nil)
	if err != nil {
		return false
	}
	defer conn.Close()
	shuttingDown, err := conn.ShuttingDown(ctx)
	return err == nil && shuttingDown
}
