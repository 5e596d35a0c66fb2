package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"steward/gitsync"
	"steward/internal/api"
	"steward/internal/view"
	"steward/internal/wake"
	"steward/internal/words"
)

const (
	waitRetry = 100 * time.Millisecond
	// quietFor spaces the lines of progress in a log; on a terminal they overwrite each other.
	quietFor = 2 * time.Second
	// daemonPatience covers a stewardd that is restarting, and no more: one that is not there is an error.
	daemonPatience = 5 * time.Second
)

func waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait [REV]",
		Short: "Fetch, and show progress until a commit is live",
		Long: "Fetch, and show progress until a commit is live. It fails if the commit is rejected or held, or if a unit\n" +
			"that it changed fails. REV is a hash, or any revision of the repository in this folder; the default is\n" +
			"the branch's tip.",
		Args: arguments(0, 1),
	}
	daemon, format := remoteFlag(cmd), formatFlag(cmd)
	timeout := cmd.Flags().Duration("timeout", 10*time.Minute, "give up after this long")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		commit, err := resolveRevision(optional(args, ""))
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		w := waiter{client: daemon.client(), commit: commit, meter: &meter{out: cmd.ErrOrStderr(), shown: time.Now()}}
		err = w.wait(ctx)
		w.meter.clear()
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return fmt.Errorf("not live after %s\n  %s", *timeout, strings.Join(w.last.Details, "\n  "))
		} else if err != nil {
			return err
		}
		if err := show(cmd, format, w.last, printOutcome); err != nil || w.last.Outcome == view.Live {
			return err
		}
		return errShown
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
	client api.Client
	commit string
	synced bool
	last   view.Progress
	meter  *meter
}

func (w *waiter) wait(ctx context.Context) error {
	for answered := time.Now(); ; {
		err := w.follow(ctx)
		if err == nil || ctx.Err() != nil {
			return err
		}
		refused, reached := errors.AsType[*api.Error](err)
		if reached {
			if refused.Code != http.StatusServiceUnavailable {
				return err
			}
			w.last.Details = []string{refused.Message}
			w.meter.show(w.last)
		}
		if reached || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			answered = time.Now()
		} else if !w.synced || time.Since(answered) > daemonPatience {
			return err
		}
		wake.Pause(ctx, waitRetry)
	}
}

func (w *waiter) follow(ctx context.Context) error {
	if !w.synced {
		synced, err := api.Call[api.Synced](ctx, w.client, http.MethodPost, "/v1/sync", nil)
		// A commit that was fetched earlier can go live while Git is away.
		if refused, ok := errors.AsType[*api.Error](err); err != nil && (!ok || refused.Code != http.StatusBadGateway || w.commit == "") {
			return err
		}
		w.synced = true
		if w.commit == "" {
			w.commit = synced.Commit
		}
	}
	stream, err := w.client.Open(ctx, http.MethodGet, "/v1/wait?commit="+w.commit, nil)
	if err != nil {
		return err
	}
	defer stream.Close()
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
	if progress.Outcome == view.Live {
		p.line(good, "commit %s is live: %d of %s as they should be", words.Short(progress.Commit), progress.Done, count(progress.Total, "copy", "copies"))
	} else {
		p.line(bad, "commit %s %s", words.Short(progress.Commit), progress.Outcome)
	}
	p.indented(progress.Details)
}
