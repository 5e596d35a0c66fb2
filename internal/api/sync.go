package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"time"

	"steward/internal/cluster"
	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/wake"
	"steward/internal/words"
)

const (
	syncTimeout = 2 * time.Minute
	// progressEvery keeps a watching CLI from taking the processor from the units that are starting.
	progressEvery = 20 * time.Millisecond
)

// Synced is the outcome of a fetch.
type Synced struct {
	// Commit is the branch's tip, and Accepted the last good commit.
	Commit   string        `json:"commit"`
	Accepted string        `json:"accepted"`
	Refusal  *view.Refusal `json:"refusal,omitempty"`
}

// sync has the leader fetch, and waits for a fetch that began after the request.
func (s *Server) sync(r *http.Request) (Synced, error) {
	if err := s.joined(); err != nil {
		return Synced{}, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), syncTimeout)
	defer cancel()
	commandOf(r).Routine = true // Every wait begins with one.
	s.Commits.EndPause()        // This machine may be waiting to fetch too.
	request, err := s.Store.RequestSync(ctx)
	if err != nil {
		return Synced{}, err
	}
	var head record.Head
	err = s.Store.Await(ctx, cluster.HeadOnly, func(state *record.State) (bool, error) {
		head = state.Head
		return head.Synced >= request, nil
	})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return Synced{}, refuse(http.StatusGatewayTimeout, "the leader has not finished fetching after %s; `stewardd status` shows which machine leads", syncTimeout)
	case err == nil && !head.FetchError.IsZero():
		return Synced{}, refuse(http.StatusBadGateway, "%s", words.Sentence(view.FetchProblem(head)))
	}
	if head.Refusal != nil {
		s.obtainCommits(ctx, head)
	}
	return Synced{head.Announced, head.Accepted, view.RefusalOf(head, s.clone(head))}, err
}

// CommitPattern matches a commit's hash or a prefix of it.
var CommitPattern = regexp.MustCompile(`^[0-9a-f]{4,40}$`)

// wait sends a commit's progress, one JSON value a line, until it has an outcome.
func (s *Server) wait(w http.ResponseWriter, r *http.Request) {
	commit := r.URL.Query().Get("commit")
	if !CommitPattern.MatchString(commit) {
		fail(w, refuse(http.StatusBadRequest, "commit=%q is not a commit's hash; give at least its first 4 digits", commit))
		return
	}
	if err := s.joined(); err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	includes := s.descendantsOf(commit)
	alarm := s.Store.Alarm(r.Context())
	var last view.Progress
	// After an error the stream ends with no outcome, which is how the client learns of it.
	_ = s.Store.Await(r.Context(), cluster.Everything, func(state *record.State) (bool, error) {
		s.fetchIfLacking(r.Context(), state.Head)
		v := s.viewOf(state)
		v.Alarm = alarm
		progress := v.Progress(commit, includes)
		if !reflect.DeepEqual(progress, last) {
			last = progress
			if err := errors.Join(json.NewEncoder(w).Encode(progress), http.NewResponseController(w).Flush()); err != nil {
				return false, err
			}
		}
		if progress.Outcome == "" {
			wake.Pause(r.Context(), progressEvery)
		}
		return progress.Outcome != "", nil
	})
}

// fetchIfLacking gets the announced commit now: this host's own fetch would change nothing in the
// store, and so would not wake a wait.
func (s *Server) fetchIfLacking(ctx context.Context, head record.Head) {
	if head.Announced != "" && head.FetchError.IsZero() {
		_ = s.Commits.Obtain(ctx, head.Announced) // The agent reports a failure.
	}
}

// descendantsOf returns a test of whether a commit is the given one or descends from it.
func (s *Server) descendantsOf(commit string) func(string) bool {
	known := map[string]bool{}
	return func(later string) bool {
		if strings.HasPrefix(later, commit) {
			return true
		}
		if descends, asked := known[later]; asked {
			return descends
		}
		descends, err := s.Commits.Descends(later, commit)
		if err == nil {
			known[later] = descends
		}
		return descends
	}
}
