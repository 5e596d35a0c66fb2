package forge

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"steward/internal/notify/post"
	"steward/internal/notify/standin"
	"steward/internal/record"
	"steward/internal/words"
)

var kinds = []Kind{GitHub, GitLab, Gitea}

func clientOf(kind Kind, token string, server http.Handler) Client {
	return Client{
		Address: Address{kind, "https://forge.example" + apiPaths[kind], "ops/cluster"}, Branch: "main",
		Token: post.Setting{Name: "forge-token", Get: func() (string, error) { return token, nil }},
		HTTP:  post.Client{Transport: standin.Transport{Handler: server}},
	}
}

func statusOf(outcome record.CommitOutcome, reasons ...record.Reason) Status {
	return Status{Commit: "c1", Context: "steward/x", OfTip: true, Deployment: record.Deployment{Outcome: outcome, Reasons: reasons}}
}

func TestEachForgeTakesEachOutcome(t *testing.T) {
	awkward := record.Reason{Code: record.CheckFails, Value: "🐛\n\x1b[31m" + strings.Repeat("é", 300)}
	private := record.Reason{Code: record.CheckFails, Detail: "hunter2"}
	for _, c := range []struct {
		status                     Status
		usual, gitlab, description string
	}{
		{statusOf(record.OutcomeUnderWay), "pending", "pending", "under way"},
		{statusOf(record.OutcomePromotable), "pending", "running", "awaiting promotion"},
		{statusOf(record.OutcomeLive), "success", "success", "live"},
		{statusOf(record.OutcomeRolledBack, awkward), "failure", "failed", "rolled back: its health check fails: \uFFFD \\x1b[31méé"},
		{statusOf(record.OutcomeFailed, private), "failure", "failed", "failed: its health check fails: see `stewardd status`"},
		{statusOf(record.OutcomeRejected), "failure", "failed", "rejected"},
		{statusOf(record.OutcomeHeld), "failure", "failed", "held"},
		{statusOf(record.OutcomeReplaced), "error", "canceled", "replaced"},
		{statusOf(""), "error", "canceled", "unknown"},
	} {
		for kind, want := range map[Kind]string{GitHub: c.usual, Gitea: c.usual, GitLab: c.gitlab} {
			server := &standin.Forge{Kind: string(kind)}
			_, failure := clientOf(kind, standin.Token, server).Set(t.Context(), c.status)
			if got := server.Latest("c1", "steward/x"); failure != nil || got.State != want || !strings.HasPrefix(got.Description, c.description) {
				t.Errorf("%s has %+v for %q: %v", kind, got, c.status.Deployment.Outcome, failure)
			}
		}
	}
}

func TestSlipsAreToldApart(t *testing.T) {
	for _, kind := range kinds {
		server := &standin.Forge{Kind: string(kind), Lacks: []string{"gone"}}
		sound := clientOf(kind, standin.Token, server)
		otherRepo, otherAPI := sound, sound
		otherRepo.Address.Repo = "ops/clustre"
		otherAPI.Address.API = "https://forge.example/api/v9"
		for want, client := range map[record.Code]Client{
			record.ForgeRefusesToken:   clientOf(kind, "hunter2", server),
			record.ForgeForbids:        clientOf(kind, standin.ReadToken, server),
			record.PostSettingUnusable: clientOf(kind, "token: hunter2", server),
			record.ForgeLacksRepo:      otherRepo,
			record.NoForge:             otherAPI,
		} {
			earlier := statusOf(record.OutcomeLive)
			earlier.OfTip = false
			_, failure := client.Set(t.Context(), earlier)
			if failure == nil || failure.Reason.Code != want || failure.Severity != post.Refusal || strings.Contains(words.Sentence(failure.Reason), "hunter2") {
				t.Errorf("%s: got %+v, want %s", kind, failure, want)
			}
		}

		gone := statusOf(record.OutcomeReplaced)
		gone.Commit = "gone"
		if _, failure := sound.Set(t.Context(), gone); failure == nil || failure.Reason.Code != record.ForgeLacksCommit {
			t.Errorf("%s lacks the tip: got %+v", kind, failure)
		}
		gone.OfTip = false
		if _, failure := sound.Set(t.Context(), gone); failure != nil {
			t.Errorf("%s lacks an earlier commit, which holds up the rest: %+v", kind, failure)
		}
	}
}

func TestAnswersOfAForgeInTrouble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answering := func(code int, body string, header ...string) http.HandlerFunc {
			return func(w http.ResponseWriter, _ *http.Request) {
				for i := 0; i < len(header); i += 2 {
					w.Header().Set(header[i], header[i+1])
				}
				w.WriteHeader(code)
				_, _ = w.Write([]byte(body))
			}
		}
		reset := strconv.FormatInt(time.Now().Add(20*time.Minute).Unix(), 10)
		for _, c := range []struct {
			server   http.HandlerFunc
			code     record.Code
			severity post.Severity
			pause    time.Duration
		}{
			{answering(403, "{}", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", reset), record.PostLimited, post.Outage, 20 * time.Minute},
			{answering(403, "{}", "X-RateLimit-Remaining", "7", "X-RateLimit-Reset", reset), record.ForgeForbids, post.Refusal, 0},
			{answering(403, `{"message":"You have exceeded a secondary rate limit"}`), record.PostLimited, post.Refusal, 0},
			{answering(429, "", "Retry-After", "90"), record.PostLimited, post.Outage, 90 * time.Second},
			{answering(503, "", "Retry-After", "30"), record.PostFailed, post.Outage, 30 * time.Second},
			{answering(500, "{}"), record.PostFailed, post.Outage, 0},
			{answering(409, "{}"), record.PostFailed, post.Outage, 0},
			{answering(200, "<html>Sign in</html>"), record.NoForge, post.Refusal, 0},
			{answering(302, "", "Location", "/again"), record.PostRedirected, post.Refusal, 0},
			{func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, record.PostTimedOut, post.Outage, 0},
		} {
			for _, kind := range kinds {
				_, got := clientOf(kind, standin.Token, c.server).Set(t.Context(), statusOf(record.OutcomeLive))
				if got == nil || got.Reason.Code != c.code || got.Severity != c.severity || got.RetryAfter != c.pause {
					t.Errorf("%s: got %+v, want %s", kind, got, c.code)
				}
			}
		}
	})
}

func TestARedirectIsFollowedOnlyOnTheSameHost(t *testing.T) {
	for origin, isFollowed := range map[string]bool{
		"": true, "https://forge.example": true,
		"https://other.example": false, "https://www.forge.example": false, "https://forge.example:8443": false, "http://forge.example": false,
	} {
		server := &standin.Forge{Kind: "gitea"}
		client := clientOf(Gitea, standin.Token, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if renamed := strings.Replace(r.URL.Path, "/old/", "/cluster/", 1); renamed != r.URL.Path {
				http.Redirect(w, r, origin+renamed, http.StatusMovedPermanently)
				return
			}
			server.ServeHTTP(w, r)
		}))
		client.Address.Repo = "ops/old"
		_, failure := client.Set(t.Context(), statusOf(record.OutcomeLive))
		if (failure == nil) != isFollowed || (len(server.Taken()) == 1) != isFollowed {
			t.Errorf("a redirect to %q gave %+v and %+v", origin, failure, server.Taken())
		}
	}
}

func TestGitLabsJobEndsInThePipelineWhereItBegan(t *testing.T) {
	server := &standin.Forge{Kind: "gitlab"}
	client := clientOf(GitLab, standin.Token, server)
	var told record.Statuses
	for _, outcome := range []record.CommitOutcome{record.OutcomeUnderWay, record.OutcomePromotable, record.OutcomeUnderWay, record.OutcomeLive, record.OutcomeRolledBack} {
		history := []record.Deployment{{Number: 1, CommitNote: record.CommitNote{Commit: "c1"}, Outcome: outcome}}
		before, status := Due(history, told, "steward/x", time.Time{})
		pipeline, failure := client.Set(t.Context(), *status)
		if failure != nil {
			t.Fatalf("%s: %+v", outcome, failure)
		}
		told = status.After(before, pipeline)
		server.BeginPipeline("c1")
	}
	deleted := statusOf(record.OutcomeLive)
	deleted.Pipeline = 99
	if _, failure := client.Set(t.Context(), deleted); failure != nil {
		t.Fatalf("without its pipeline: %+v", failure)
	}
	var got []string
	for _, s := range server.Taken() {
		got = append(got, s.State+" "+s.Ref+" "+strconv.FormatInt(s.Pipeline, 10))
	}
	if want := "pending main 1, running main 1, success main 1, failed main 5, success main 6"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
