package cli

import (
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
	"steward/internal/wake"
)

const (
	defaultEvents = 100
	followRetry   = 500 * time.Millisecond
	// headlineWidth is that of the commonest headlines. A stream has no table, since its later rows are not known.
	headlineWidth = 19
)

func eventsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "events", Short: "Show what has happened, who asked for it, and why", Args: arguments(0, 0),
		Example: "  stewardd events --since 2h --unit 'web@*'",
	}
	daemon := remoteFlag(cmd)
	format := formatFlag(cmd)
	var since time.Duration
	config.DurationVar(cmd.Flags(), &since, "since", 0, "show all of this last stretch of time")
	latest := cmd.Flags().UintP("latest", "n", defaultEvents, "show only so many `events`, or all with 0")
	unit := cmd.Flags().String("unit", "", "show only those of the units that match this `glob`")
	machine := cmd.Flags().String("machine", "", "show only those of the machines that match this `glob`")
	follow := cmd.Flags().BoolP("follow", "f", false, "go on showing new ones")
	_ = cmd.RegisterFlagCompletionFunc("unit", daemon.completeUnit)
	_ = cmd.RegisterFlagCompletionFunc("machine", daemon.completeMachine)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		query := url.Values{"unit": {*unit}, "machine": {*machine}}
		if cmd.Flags().Changed("since") {
			query.Set("since", since.String())
		}
		if cmd.Flags().Changed("latest") || !query.Has("since") {
			query.Set("latest", fmt.Sprint(*latest))
		}
		if *follow {
			client, err := daemon.client()
			if err != nil {
				return err
			}
			return (&follower{cmd: cmd, client: client, format: format, query: query}).follow(cmd.Context())
		}
		found, err := get[api.Events](cmd, daemon, "/v1/events?"+query.Encode())
		if err != nil {
			return err
		}
		return show(cmd, format, found, func(p *printer, found api.Events) {
			if len(found.Events) == 0 {
				p.line(plain, "no event matches")
			}
			printEvents(p, found)
		})
	}
	return cmd
}

func printEvents(p *printer, found api.Events) {
	if found.Truncated {
		p.line(plain, "earlier events are not shown; see them with --since or -n")
	}
	for _, e := range found.Events {
		line := fmt.Sprintf("%s  %-*s  %s", e.At.Local().Format(time.DateTime), headlineWidth, e.Headline, e.Text(e.Reason))
		p.line(e.Tone, "%s", strings.TrimSpace(strings.ReplaceAll(line, "\n", " ")))
	}
}

// follower shows events through restarts of stewardd, outages of etcd and the loss of a server, and shows none twice.
type follower struct {
	cmd    *cobra.Command
	client api.Client
	format *format
	query  url.Values
	// warned is set from the warning of an outage until the next answer.
	warned bool
}

// follow returns nil once it is interrupted.
func (f *follower) follow(ctx context.Context) error {
	f.query.Set("follow", "true")
	for {
		err := f.stream(ctx)
		refused, isRefusal := errors.AsType[*api.Error](err)
		_, cannotPrint := errors.AsType[printError](err)
		hasBegun := f.query.Has("after")
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil:
		case !hasBegun, cannotPrint, isRefusal && refused.Code != http.StatusServiceUnavailable:
			return err
		case !f.warned:
			f.cmd.PrintErrln("note: trying again:", printableLines(err.Error()))
			f.warned = true
		}
		wake.Pause(ctx, followRetry)
	}
}

// printError is a failure to write the output.
type printError struct{ error }

// stream returns nil when an answer has ended.
func (f *follower) stream(ctx context.Context) error {
	stream, err := f.client.Open(ctx, http.MethodGet, "/v1/events?"+f.query.Encode(), nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	f.warned = false
	for lines := json.NewDecoder(stream); ; {
		var found api.Events
		if lines.Decode(&found) != nil {
			return nil
		}
		if err := f.print(found); err != nil {
			return printError{err}
		}
		f.query.Set("after", strconv.FormatInt(found.Revision, 10))
		f.query.Del("latest")
		f.query.Del("since")
	}
}

// print gives each event a line, also in JSON.
func (f *follower) print(found api.Events) error {
	if f.format.value != "json" {
		return show(f.cmd, f.format, found, printEvents)
	}
	for _, e := range found.Events {
		if err := json.NewEncoder(f.cmd.OutOrStdout()).Encode(e); err != nil {
			return err
		}
	}
	return nil
}
