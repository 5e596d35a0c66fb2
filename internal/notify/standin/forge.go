// Package standin has forges and a hook for tests. They follow the API references of GitHub, GitLab, Gitea and Slack,
// with their limits and errors, and use none of the code that they test.
package standin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

// Status is one that a forge has taken.
type Status struct {
	Commit      string `json:"-"`
	State       string `json:"state"`
	Context     string `json:"context"`
	Description string `json:"description"`
	Ref         string `json:"ref"`
	Pipeline    int64  `json:"pipeline_id"`
}

// Forge serves the commit statuses of the repository ops/cluster. Its tokens are [Token] and [ReadToken].
type Forge struct {
	// Kind is github, gitlab or gitea.
	Kind string
	// Lacks has the commits that the repository does not have. It has all others.
	Lacks []string

	mu    sync.Mutex
	taken []Status
	times []time.Time
	// pipelines has the IDs of each commit's pipelines in GitLab, the oldest first.
	pipelines    map[string][]int64
	lastPipeline int64
}

// The tokens that a forge knows.
const (
	Token     = "may-write-7Hq2"
	ReadToken = "may-read-9Zk4"
)

// Taken lists the statuses so far.
func (f *Forge) Taken() []Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.taken)
}

// Latest is what a commit shows under a context. It is zero if that is nothing.
func (f *Forge) Latest(commit, context string) Status {
	for _, s := range slices.Backward(f.Taken()) {
		if s.Commit == commit && s.Context == context {
			return s
		}
	}
	return Status{}
}

// BeginPipeline gives a commit one more pipeline in GitLab.
func (f *Forge) BeginPipeline(commit string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.beginPipeline(commit)
}

func (f *Forge) beginPipeline(commit string) {
	if f.pipelines == nil {
		f.pipelines = map[string][]int64{}
	}
	f.lastPipeline++
	f.pipelines[commit] = append(f.pipelines[commit], f.lastPipeline)
}

// An answer is an HTTP status, and the message of its JSON.
type answer struct {
	code    int
	message string
}

var repoPaths = map[string]string{"github": "/api/v3/repos/ops/cluster", "gitlab": "/api/v4/projects/ops%2Fcluster", "gitea": "/api/v1/repos/ops/cluster"}

func (f *Forge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !strings.HasPrefix(r.URL.Path, repoPaths[f.Kind][:len("/api/v0/")]) {
		http.NotFound(w, r)
		return
	}
	s, a := f.answer(w.Header(), r)
	w.WriteHeader(a.code)
	if a.code != http.StatusCreated {
		fmt.Fprintf(w, `{"message":%q}`, a.message)
		return
	}
	f.taken = append(f.taken, s)
	fmt.Fprintf(w, `{"id":%d,"pipeline_id":%d}`, len(f.taken), s.Pipeline)
}

func (f *Forge) answer(header http.Header, r *http.Request) (s Status, a answer) {
	route, isRepo := strings.CutPrefix(r.URL.EscapedPath(), repoPaths[f.Kind]+"/")
	commit, isStatus := strings.CutPrefix(route, "statuses/")
	asked, isCommit := strings.CutPrefix(route, "git/commits/")
	switch token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); {
	case token != Token && token != ReadToken:
		return s, answer{http.StatusUnauthorized, "Bad credentials: " + token}
	case !isRepo:
		return s, answer{http.StatusNotFound, "404 Project Not Found"}
	case r.Method == http.MethodGet && isCommit && slices.Contains(f.Lacks, asked):
		return s, answer{http.StatusNotFound, "not found"}
	case r.Method == http.MethodGet:
		return s, answer{http.StatusOK, ""}
	case token == ReadToken:
		return s, answer{http.StatusForbidden, "insufficient scope"}
	case !isStatus || r.Header.Get("Content-Type") != "application/json" || json.NewDecoder(r.Body).Decode(&s) != nil:
		return s, answer{http.StatusBadRequest, "malformed request"}
	}
	s.Commit = commit
	switch f.Kind {
	case "github":
		return s, f.github(header, s)
	case "gitlab":
		return f.gitlab(s)
	}
	return s, f.gitea(s)
}

var usualStates = []string{"pending", "success", "failure", "error"}

// within counts the requests that GitHub has let through in so long a time.
func (f *Forge) within(d time.Duration) int {
	return len(slices.DeleteFunc(slices.Clone(f.times), func(t time.Time) bool { return time.Since(t) >= d }))
}

func (f *Forge) github(header http.Header, s Status) answer {
	switch {
	case f.within(time.Minute) >= 80:
		return answer{http.StatusForbidden, "You have exceeded a secondary rate limit"}
	case f.within(time.Hour) >= 500:
		header.Set("Retry-After", strconv.Itoa(int(time.Until(f.times[len(f.times)-500].Add(time.Hour)).Seconds())+1))
		return answer{http.StatusForbidden, "You have exceeded a secondary rate limit"}
	}
	f.times = append(f.times, time.Now())
	switch {
	case slices.Contains(f.Lacks, s.Commit):
		return answer{http.StatusUnprocessableEntity, "No commit found for SHA: " + s.Commit}
	case !slices.Contains(usualStates, s.State):
		return answer{http.StatusUnprocessableEntity, "state is not included in the list"}
	case utf8.RuneCountInString(s.Description) > 140:
		return answer{http.StatusUnprocessableEntity, "description is too long (maximum is 140 characters)"}
	case strings.ContainsFunc(s.Description, func(r rune) bool { return utf8.RuneLen(r) == 4 }):
		return answer{http.StatusUnprocessableEntity, "description doesn't accept 4-byte Unicode"}
	}
	return answer{code: http.StatusCreated}
}

// gitlab makes the status a job of the commit's latest pipeline, unless it names one.
func (f *Forge) gitlab(s Status) (Status, answer) {
	switch {
	case slices.Contains(f.Lacks, s.Commit):
		return s, answer{http.StatusNotFound, "404 Commit Not Found"}
	case !slices.Contains([]string{"pending", "running", "success", "failed", "canceled"}, s.State):
		return s, answer{http.StatusBadRequest, "state does not have a valid value"}
	case utf8.RuneCountInString(s.Description) > 255:
		return s, answer{http.StatusBadRequest, "description is too long"}
	case s.Pipeline != 0 && !slices.Contains(f.pipelines[s.Commit], s.Pipeline):
		return s, answer{http.StatusNotFound, "404 Pipeline for pipeline_id, sha and ref Not Found"}
	case len(f.pipelines[s.Commit]) == 0:
		f.beginPipeline(s.Commit)
	}
	if s.Pipeline == 0 {
		s.Pipeline = slices.Max(f.pipelines[s.Commit])
	}
	var job Status
	for _, earlier := range f.taken {
		if earlier.Pipeline == s.Pipeline && earlier.Context == s.Context {
			job = earlier
		}
	}
	if job.State == "pending" && s.State == "pending" || job.State == "running" && (s.State == "pending" || s.State == "running") {
		return s, answer{http.StatusBadRequest, "Cannot transition status from :" + job.State}
	}
	return s, answer{code: http.StatusCreated}
}

func (f *Forge) gitea(s Status) answer {
	switch {
	case slices.Contains(f.Lacks, s.Commit):
		return answer{http.StatusInternalServerError, ""}
	case !slices.Contains(usualStates, s.State):
		return answer{http.StatusUnprocessableEntity, "invalid state"}
	}
	return answer{code: http.StatusCreated}
}

// Transport answers requests with a handler, and with no network.
type Transport struct{ http.Handler }

// RoundTrip fails if the request's context ends while the handler runs.
func (t Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	t.ServeHTTP(w, r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}
