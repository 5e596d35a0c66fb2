package cli

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"steward/internal/api"
	"steward/internal/cluster"
	"steward/internal/commits"
	"steward/internal/record"
	"steward/internal/record/codec"
)

// storyHost is the machine a of a story at one moment: its store, its clone and its agent.
type storyHost struct {
	// Store is nil. It stands for the writes that no story makes through the API.
	api.Store
	story *story
	// timeout lapses once a client has been told all that there is, and still waits.
	timeout *manualTimeout
	streams atomic.Int32
}

func (s *story) host() *storyHost {
	return &storyHost{story: s, timeout: &manualTimeout{Context: context.Background(), lapsed: make(chan struct{})}}
}

func (h *storyHost) server() *api.Server {
	return &api.Server{Name: "a", Source: storySource, Store: h, Commits: h, Agent: h, Clock: func() time.Time { return h.story.now }}
}

// run serves the API on a socket while a command runs, and returns what the command printed.
func (h *storyHost) run(args []string) (output string, status int) {
	dir, err := os.MkdirTemp("", "story") // A test's own folder has too long a path for a socket.
	h.story.must(err)
	defer os.RemoveAll(dir)
	socket := filepath.Join(dir, "api.sock")
	listener, err := net.Listen("unix", socket)
	h.story.must(err)
	server := &http.Server{Handler: h.server().Handler()}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	defer serving.Wait()
	defer server.Shutdown(context.Background()) //nolint:errcheck // Its context never ends.

	var stdout, stderr strings.Builder
	status = Run(h.timeout, append(args, "--socket", socket), &stdout, &stderr)
	// Lines of progress come before the error, and only if the test is slow.
	if _, message, failed := strings.Cut(stderr.String(), "stewardd: "); failed {
		return stdout.String() + "stewardd: " + message, status
	}
	return stdout.String(), status
}

func (h *storyHost) Read(context.Context, cluster.Scope) (*record.State, error) {
	return h.story.state, nil
}

func (h *storyHost) UpdateMaintenance(_ context.Context, change func(*record.State) (record.Maintenance, error)) error {
	s := h.story
	maintenance, err := change(s.state)
	if err != nil {
		return err
	}
	s.store(codec.Entry{Key: record.MaintenanceKey, Value: codec.Maintenance(maintenance), Deleted: maintenance.IsZero()})
	s.lead()
	s.changed = true
	return nil
}

func (h *storyHost) SpaceWarning(context.Context) record.Reason { return record.Reason{} }

func (h *storyHost) Alarm(context.Context) record.Reason { return h.story.alarm }

// RequestSync makes a request that is answered already, unless no machine leads.
func (h *storyHost) RequestSync(context.Context) (int64, error) {
	if h.story.state.Leader() == "" {
		return h.story.state.Head.Synced + 1, nil
	}
	return h.story.state.Head.Synced, nil
}

// Await gives the state once. If that is not enough, a stream of progress ends. The client then asks for
// another, which shows that it has read the first, and that it would wait for ever.
func (h *storyHost) Await(ctx context.Context, scope cluster.Scope, done func(*record.State) (bool, error)) error {
	isStream := scope[0] == cluster.Everything[0]
	if !isStream || h.streams.Add(1) == 1 {
		if finished, err := done(h.story.state); finished || err != nil || isStream {
			return err
		}
	}
	h.timeout.lapse()
	<-ctx.Done()
	return ctx.Err()
}

func (h *storyHost) Find(id string) *commits.Commit {
	if h.story.unfetched[id] {
		return nil
	}
	return leadersSources{h.story}.Find(id)
}

func (h *storyHost) Obtain(_ context.Context, id string) error {
	if h.Find(id) == nil {
		return errors.New("the server is unreachable")
	}
	return nil
}

func (h *storyHost) EndPause() {}

func (h *storyHost) Descends(commit, ancestor string) (bool, error) {
	return h.Find(commit) != nil && leadersSources{h.story}.Descends(commit, ancestor), nil
}

func (h *storyHost) JoinError() error { return h.story.outage }

func (h *storyHost) Ping(context.Context) bool { return true }

func (h *storyHost) Local() *record.State {
	all, own := h.story.state, record.NewState()
	own.Head = record.Head{Epoch: all.Head.Epoch, Accepted: all.Head.Accepted, Announced: all.Head.Accepted}
	own.Leases["a"] = -1
	own.Machines["a"] = all.Machines["a"]
	own.Reports["a"] = all.Reports["a"]
	own.Assignments["a"] = all.Assignments["a"]
	return own
}

// manualTimeout is a context whose deadline passes when the test says so, however slow the test is.
type manualTimeout struct {
	context.Context
	once   sync.Once
	lapsed chan struct{}
}

func (m *manualTimeout) lapse() { m.once.Do(func() { close(m.lapsed) }) }

func (m *manualTimeout) Done() <-chan struct{} { return m.lapsed }

func (m *manualTimeout) Err() error {
	select {
	case <-m.lapsed:
		return context.DeadlineExceeded
	default:
		return nil
	}
}
