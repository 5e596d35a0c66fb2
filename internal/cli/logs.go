package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"steward/internal/api"
	"steward/internal/config"
	"steward/internal/logs"
	"steward/internal/record"
	"steward/internal/wake"
)

const (
	// failureLines is how many lines are shown of each of maxFailures failed copies.
	failureLines = 12
	maxFailures  = 3
	// failureTimeout keeps a machine that does not answer from holding up a verdict for long.
	failureTimeout = 8 * time.Second
)

var errIncomplete = errors.New("the logs broke off, so lines are missing")

func logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs UNIT",
		Short: "Show the journal of every copy of a unit, merged in time",
		Long: "Show the journal of every copy of a unit, merged in time, also of copies that have moved or gone. UNIT may be a\n" +
			"template, a glob, or stewardd for steward's own. The exit status is 1 if a machine could not be asked.",
		Example: "  stewardd logs -f web@\n  stewardd logs --since 1h --machine db-1 'shop-*'",
		Args:    arguments(1, 1),
	}
	daemon := remoteFlag(cmd)
	format := formatFlag(cmd)
	follow := cmd.Flags().BoolP("follow", "f", false, "go on with new lines, wherever the unit runs")
	lines := cmd.Flags().IntP("lines", "n", 0, "show the last `N` lines (default: 100, or all with --since)")
	var since time.Duration
	config.DurationVar(cmd.Flags(), &since, "since", 0, "show the lines of this last while, as in 30m")
	machine := cmd.Flags().String("machine", "", "ask only the machines that match this `glob`")
	_ = cmd.RegisterFlagCompletionFunc("machine", daemon.completeMachine)
	cmd.ValidArgsFunction = byPosition(daemon.completeUnit)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query := url.Values{"unit": {args[0]}, "machine": {*machine}, "follow": {strconv.FormatBool(*follow)}}
		if cmd.Flags().Changed("lines") {
			query.Set("lines", strconv.Itoa(*lines))
		}
		if cmd.Flags().Changed("since") {
			query.Set("since", since.String())
		}
		client, err := daemon.client()
		if err != nil {
			return err
		}
		r := logReader{
			client: client, out: newPrinter(cmd.OutOrStdout()), problems: newPrinter(cmd.ErrOrStderr()),
			asJSON: format.value == "json", latest: map[string]time.Time{},
		}
		switch {
		case !*follow:
			return r.read(cmd.Context(), query)
		case query.Has("lines"):
			return r.follow(cmd.Context(), query, time.Now())
		}
		return r.follow(cmd.Context(), query, time.Now().Add(-since))
	}
	return cmd
}

// streamLogs gives take each entry of a request for logs.
func streamLogs(ctx context.Context, client api.Client, query url.Values, take func(e logs.Entry, more bool) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := client.Open(ctx, http.MethodGet, "/v1/logs?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	return logs.Pipe(ctx, logs.From(stream), func(e logs.Entry, more bool) error {
		if err := take(e, more); err != nil {
			cancel() // That ends the read of the stream.
			return printError{err}
		}
		return nil
	})
}

// A logReader prints lines, and keeps what it takes to go on after a break.
type logReader struct {
	client        api.Client
	out, problems *printer
	asJSON        bool

	// catchUps counts the streams that have given all the lines that were there already.
	catchUps       int
	lines, missing int
	// latest has the time of each machine's last line. One time would not do, since their clocks and delays differ.
	latest map[string]time.Time
	// labelWidth is that of the widest label so far.
	labelWidth int
}

func (r *logReader) read(ctx context.Context, query url.Values) error {
	err := streamLogs(ctx, r.client, query, r.take)
	_, cannotPrint := errors.AsType[printError](err)
	switch {
	case cannotPrint, err != nil && r.lines == 0:
		return err
	case r.catchUps == 0:
		return errIncomplete
	case r.missing > 0:
		return errShown
	case r.lines == 0:
		r.problems.line(plain, "there are no lines")
	}
	return r.problems.flush()
}

// follow asks again whenever the stream ends, until it is interrupted or refused. It then wants all lines from began on.
func (r *logReader) follow(ctx context.Context, query url.Values, began time.Time) error {
	var heard time.Time
	for {
		before := r.catchUps
		err := streamLogs(ctx, r.client, query, r.take)
		if r.catchUps > before {
			heard = time.Now()
		}
		_, cannotPrint := errors.AsType[printError](err)
		refused, isRefusal := errors.AsType[*api.Error](err)
		switch {
		case ctx.Err() != nil:
			return nil
		case cannotPrint, isRefusal && refused.Code != http.StatusServiceUnavailable:
			return err
		case time.Since(heard) > reconnectFor:
			return cmp.Or(err, errIncomplete)
		}
		wake.Pause(ctx, followRetry)
		query.Del("lines")
		query.Del("after")
		query.Set("since", time.Since(began).String())
		for machine, latest := range r.latest {
			query.Add("after", machine+"/"+latest.Format(time.RFC3339Nano))
		}
	}
}

func (r *logReader) take(e logs.Entry, more bool) error {
	switch {
	case e.CaughtUp:
		r.catchUps++
	case e.IsLine():
		r.lines++
		r.latest[e.Machine] = e.Time
		r.print(e)
	default:
		r.missing++
		r.problems.line(warning, "%s", describeProblem(e))
		return errors.Join(r.out.flush(), r.problems.flush())
	}
	if more && r.out.text.Len() < 32<<10 {
		return nil
	}
	return r.out.flush()
}

func (r *logReader) print(e logs.Entry) {
	if r.asJSON {
		_ = json.NewEncoder(&r.out.text).Encode(e) // It is strings and a time, written to memory.
		return
	}
	label := e.Machine + " " + strings.TrimSuffix(e.Unit, ".service")
	r.labelWidth = max(r.labelWidth, len(label))
	prefix := fmt.Sprintf("%s %-*s", e.Time.Local().Format("2006-01-02 15:04:05.000"), r.labelWidth, label)
	for _, text := range textLines(e) {
		r.out.line(plain, "%s  %s", prefix, text)
	}
}

// textLines splits a message, so that each of its lines gets a label and none can pass for another copy's.
func textLines(e logs.Entry) []string {
	return strings.Split(strings.ReplaceAll(e.Text, "\t", "    "), "\n")
}

func describeProblem(e logs.Entry) string {
	if e.Machine == "" {
		return e.Problem
	}
	return fmt.Sprintf("cannot read the journal of %s: %s", e.Machine, e.Problem)
}

// printLastLines shows what the first few failed copies wrote before they failed. It only adds to a verdict
// that has been given, so a stewardd that cannot say is passed over.
func printLastLines(cmd *cobra.Command, daemon *remote, f *format, failed []record.CopyID) error {
	if f.value != "text" || len(failed) == 0 {
		return nil
	}
	client, err := daemon.client()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), failureTimeout)
	defer cancel()
	p := newPrinter(cmd.OutOrStdout())
	for _, c := range failed[:min(len(failed), maxFailures)] {
		var texts []string
		query := url.Values{"unit": {c.Unit}, "machine": {c.Machine}, "failure": {"true"}, "lines": {strconv.Itoa(failureLines)}}
		_ = streamLogs(ctx, client, query, func(e logs.Entry, _ bool) error {
			if e.IsLine() {
				texts = append(texts, textLines(e)...)
			} else if e.Problem != "" {
				texts = append(texts, "("+describeProblem(e)+")")
			}
			return nil
		})
		if len(texts) > 0 {
			p.line(plain, "\nthe last lines of %s on %s:", c.Unit, c.Machine)
		}
		for _, text := range texts {
			p.line(plain, "  | %s", text)
		}
	}
	return p.flush()
}
