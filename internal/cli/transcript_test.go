package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"steward/executor/systemd"
	"steward/internal/api"
	"steward/internal/commits"
	"steward/internal/metrics"
	"steward/internal/page"
	"steward/internal/record"
	"steward/internal/transcript"
	"steward/internal/view"
)

// A transcript, in testdata, has comments, lines that build a [story], and commands that start with "$".
// The indented lines after a command are what the real CLI prints against the real API, and -update
// rewrites them.

// play tells a transcript's story, and returns the transcript with what answer gives for each command.
func play(t *testing.T, script string, answer func(s *story, args []string) string) string {
	var out strings.Builder
	s := newStory(t)
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, " ") {
			continue
		}
		out.WriteString(line)
		line = strings.TrimSpace(line)
		command, isCommand := strings.CutPrefix(line, "$ stewardd ")
		switch {
		case isCommand:
			for printed := range strings.Lines(answer(s, strings.Fields(command))) {
				// The bar keeps an empty line of output apart from one of the transcript's own.
				fmt.Fprintln(&out, strings.TrimRight("  | "+printed, " \n"))
			}
		case line != "" && line[0] != '#':
			s.apply(line)
		}
	}
	return out.String()
}

func TestTranscripts(t *testing.T) {
	t.Setenv("SUDO_USER", "ann")
	transcript.Golden(t, *update, func(t *testing.T, script string) string {
		return play(t, script, func(s *story, args []string) string {
			output, status := s.host().run(args)
			if status != 0 {
				output += fmt.Sprintf("[exit status %d]\n", status)
			}
			return output
		})
	})
}

// outcomes has what a wait for the branch's tip may come to under each verdict that is about a commit.
// The empty outcome is a wait that goes on. Under any other verdict, the tip may be live or not.
// Trouble that the tip did not cause leaves it Live, and is then listed.
var outcomes = map[view.Verdict][]view.Verdict{
	view.Live:              {view.Live},
	view.Rejected:          {view.Rejected},
	view.Held:              {view.Held},
	view.RolledBack:        {view.RolledBack, view.Failed, view.Live, ""},
	view.Halted:            {view.Failed, view.Live, ""},
	view.AwaitingPromotion: {view.AwaitingPromotion, view.Failed, ""},
	view.KeptBack:          {view.Failed, view.Live, ""},
	view.RollingOut:        {""},
	view.CannotTell:        {""},
	view.Failing:           {""},
	view.Stranded:          {view.Failed, view.Live, ""},
	view.NotConverged:      {""},
	view.NoCommit:          {""},
	view.Failed:            {view.Failed, view.Live, ""},
	view.NotAllPlaced:      {view.Failed, view.Live},
	view.SomeStopped:       {view.Failed, view.Live},
	view.Skipped:           {view.Failed, view.Live},
}

func TestStatusWaitPageAndMetricsAgree(t *testing.T) {
	verdicts, states := map[view.Verdict]bool{}, map[record.CopyState]bool{}
	transcript.Golden(t, false, func(t *testing.T, script string) string {
		play(t, script, func(s *story, args []string) string {
			if slices.Contains([]string{"drain", "undrain", "stop", "start"}, args[0]) {
				s.host().run(args)
			}
			if s.changed {
				s.changed = false
				status := checkAgreement(t, s)
				verdicts[status.Verdict] = true
				for _, c := range status.Units {
					states[c.State] = true
				}
			}
			return ""
		})
		return script
	})
	for _, verdict := range view.Verdicts() {
		if !verdicts[verdict] {
			t.Errorf("no transcript has the verdict %q", verdict)
		}
	}
	for _, state := range view.CopyStates() {
		if !states[state] {
			t.Errorf("no transcript has a copy that is %s", state)
		}
	}
}

var verdictSeries = regexp.MustCompile(`(?m)^steward_cluster_verdict\{verdict="(.*)"\} 1$`)

func checkAgreement(t *testing.T, s *story) view.Status {
	host := s.host()
	server := host.server()
	status := decode[view.Status](t, fetch(server.Handler(), "/v1/status"))
	verdict := status.Verdict

	if text, _ := s.host().run([]string{"status"}); !strings.Contains(text, verdict.Headline()+"\n") {
		t.Errorf("the verdict is %q, and status prints:\n%s", verdict, text)
	}

	type heading struct{ Text, Tone string }
	shown := decode[struct{ Verdict heading }](t, fetch(page.Handler(server, "token"), "/status.json")).Verdict
	if shown != (heading{verdict.Headline(), string(verdict.Tone())}) {
		t.Errorf("the verdict is %q, and the page has %+v", verdict, shown)
	}

	scraped := verdictSeries.FindAllStringSubmatch(fetch(metrics.Handler(metrics.Sources{
		Machine: "a", StateDir: t.TempDir(), Agent: host, Status: server.Recent, Log: slog.New(slog.DiscardHandler),
		Commit: func(string) (*commits.Commit, error) { return nil, os.ErrNotExist },
		Usage:  func(context.Context, []string) ([]systemd.Usage, error) { return nil, nil },
		Leads:  func(context.Context) bool { return true },
	}), "/metrics"), -1)
	if verdict == view.Stale {
		// A host without etcd can neither speak for the cluster nor follow a commit.
		if len(scraped) > 0 {
			t.Errorf("the status is stale, and the metrics have %q", scraped)
		}
		return status
	}
	if len(scraped) != 1 || scraped[0][1] != string(verdict) {
		t.Errorf("the verdict is %q, and the metrics have %q", verdict, scraped)
	}

	tip := status.Announced
	if tip == "" {
		tip = "1111"
	}
	progress := decode[view.Progress](t, fetch(server.Handler(), "/v1/wait?commit="+tip))
	allowed, isAboutACommit := outcomes[verdict]
	if progress.Verdict != verdict || isAboutACommit && !slices.Contains(allowed, progress.Outcome) {
		t.Errorf("the verdict is %q, and wait has %+v", verdict, progress)
	}
	if isAboutACommit && (progress.Strict().Outcome == view.Live) != (verdict == view.Live) {
		t.Errorf("the verdict is %q, and wait --strict has %+v", verdict, progress.Strict())
	}
	if h := decode[api.History](t, fetch(server.Handler(), "/v1/history")); progress.Outcome != "" && string(h.Commits[0].Outcome) != string(progress.Outcome) {
		t.Errorf("wait has %+v, and the history has %+v", progress, h.Commits[0])
	}
	if len(status.Unplaced) > 0 && status.Converged {
		t.Errorf("the cluster is converged, with %v unplaced", status.Unplaced)
	}
	if progress.Outcome != view.Live && len(progress.Details) == 0 {
		t.Errorf("the verdict is %q, and wait does not say what is amiss: %+v", verdict, progress)
	}
	return status
}

func fetch(handler http.Handler, path string) string {
	request, response := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer token")
	handler.ServeHTTP(response, request)
	return response.Body.String()
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}
