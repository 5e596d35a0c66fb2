package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"steward/gitsync"
	"steward/internal/api"
	"steward/internal/config"
	"steward/internal/view"
	"steward/internal/words"
)

// quietFor spaces the lines of progress in a log; on a terminal they overwrite each other.
const quietFor = 2 * time.Second

func waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait [REV]",
		Short: "Fetch, and show progress until a commit is live",
		Long: "Fetch, and show progress until a commit is live. It fails if the commit is rejected, held or rolled back,\n" +
			"or leaves a unit unplaced, failed or skipped that was not so before. REV is a hash, or any revision of the\n" +
			"repository in this folder; the default is the branch's tip. The exit status is 3 if a rollout awaits `stewardd promote`.",
		Args: arguments(0, 1),
	}
	daemon := remoteFlag(cmd)
	format := formatFlag(cmd)
	var timeout time.Duration
	config.DurationVar(cmd.Flags(), &timeout, "timeout", 10*time.Minute, "give up after this long")
	strict := cmd.Flags().Bool("strict", false, "also fail on trouble that the commit did not cause")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		commit, err := resolveRevision(optional(args, ""))
		if err != nil {
			return err
		}
		client, err := daemon.client()
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
		defer cancel()
		w := waiter{client: client, commit: commit, meter: &meter{out: cmd.ErrOrStderr(), shown: time.Now()}}
		err = w.wait(ctx)
		w.meter.clear()
		switch {
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return fmt.Errorf("not live after %s\n  %s", timeout, strings.Join(w.awaited(), "\n  "))
		case err != nil:
			return err
		}
		if *strict {
			w.last = w.last.Strict()
		}
		err = show(cmd, format, w.last, printOutcome)
		switch {
		case err != nil, w.last.Outcome == view.Live:
			return err
		case w.last.Outcome == view.AwaitingPromotion:
			return errAwaitsPromotion
		}
		return cmp.Or(printLastLines(cmd, daemon, format, w.last.Failed), errShown)
	}
	return cmd
}

func resolveRevision(rev string) (string, error) {
	if rev == "" || api.CommitPattern.MatchString(strings.ToLower(rev)) {
		return strings.ToLower(rev), nil
	}
	snapshot, err := gitsync.At(".", rev)
	if err != nil {
		return "", fmt.Errorf("%w; outside a checkout, give the commit's hash", err)
	}
	return snapshot.Commit, nil
}

// waiter follows one commit through restarts of stewardd and outages of etcd.
type waiter struct {
	persistence
	client api.Client
	commit string
	synced bool
	last   view.Progress
	meter  *meter
}

// awaited says what the waiter was last waiting for.
func (w *waiter) awaited() []string {
	switch {
	case len(w.last.Details) > 0:
		return w.last.Details
	case !w.synced:
		return []string{"the leader has not answered the request to fetch; `stewardd status` shows whether a machine leads"}
	}
	return []string{"the leader has yet to write an assignment, or a machine to act on one; see `stewardd status`"}
}

// wait follows the commit until it has an outcome, and starts again after any trouble that may pass.
func (w *waiter) wait(ctx context.Context) error {
	return w.retry(ctx, w.follow, func(why string) {
		w.last.Details = []string{why}
		w.meter.show(w.last)
	})
}

// sync has the leader fetch. Unless a commit was named, the tip is then the one to follow.
func (w *waiter) sync(ctx context.Context) error {
	synced, err := api.Call[api.Synced](ctx, w.client, http.MethodPost, "/v1/sync", nil)
	if hasStatus(err, http.StatusForbidden) && w.client.Token == nil {
		// A joined host may not give the command, but a server fetches for its wait.
		synced, err = api.Call[api.Synced](ctx, w.client, http.MethodGet, "/v1/tip", nil)
	}
	fetchFailed := hasStatus(err, http.StatusBadGateway)
	mayNotSync := hasStatus(err, http.StatusForbidden)
	switch {
	case fetchFailed && w.commit != "":
		// A commit that was fetched earlier can go live while Git is away.
	case mayNotSync && w.commit != "":
		// The leader's next poll brings the commit.
	case mayNotSync:
		// The tip that the leader knows may be older than the caller's push.
		return fmt.Errorf("cannot have the leader fetch the branch's tip, so name the commit, as in `stewardd wait HEAD`: %w", err)
	case err != nil:
		return err
	case w.commit == "":
		w.commit = synced.Commit
	}
	w.synced = true
	w.heard()
	return nil
}

func hasStatus(err error, code int) bool {
	refused, isRefusal := errors.AsType[*api.Error](err)
	return isRefusal && refused.Code == code
}

func (w *waiter) follow(ctx context.Context) error {
	if !w.synced {
		if err := w.sync(ctx); err != nil {
			return err
		}
	}
	stream, err := w.client.Open(ctx, http.MethodGet, "/v1/wait?commit="+w.commit, nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	defer w.heard()
	for lines := json.NewDecoder(stream); w.last.Outcome == ""; {
		var next view.Progress
		if err := lines.Decode(&next); err != nil {
			return err
		}
		w.last = next
		if next.Outcome == "" {
			w.meter.show(next)
		}
	}
	return nil
}

func printOutcome(p *printer, progress view.Progress) {
	commit := words.Short(progress.Commit)
	copies := fmt.Sprintf("%d of %d copies as they should be", progress.Done, progress.Total)
	switch outcome := progress.Outcome; {
	case outcome == view.Live && len(progress.Details) == 0:
		p.line(good, "commit %s is live: %s", commit, copies)
	case outcome == view.Live:
		p.line(warning, "commit %s is applied, but there is trouble that it did not cause: %s", commit, copies)
	case outcome == view.AwaitingPromotion:
		p.line(warning, "commit %s awaits promotion: %s", commit, copies)
	case progress.Culprit == "" && outcome == view.Failed:
		p.line(bad, "commit %s is not live", commit)
	case progress.Culprit == "", strings.HasPrefix(progress.Culprit, progress.Commit):
		p.line(bad, "commit %s %s", commit, outcome)
	default:
		p.line(bad, "commit %s %s, so %s is not live", words.Short(progress.Culprit), outcome, commit)
	}
	p.indented(progress.Details)
	if verdict := progress.Verdict; progress.Outcome == view.Live && verdict != "" && verdict != view.Live {
		p.line(verdict.Tone(), "the cluster's verdict is %q; see `stewardd status`", verdict.Headline())
	}
}
