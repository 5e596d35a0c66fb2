package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"steward/internal/api"
	"steward/internal/config"
	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
)

func drainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain MACHINE",
		Short: "Move a machine's units away, with no commit, and wait until it is safe to reboot",
		Long: "Move a machine's units away, with no commit, and wait until it is safe to reboot. Globals, manual units and\n" +
			"units that fit nowhere else stay, and are listed. The drain outlasts this command and the reboot.",
		Args: arguments(1, 1),
	}
	e := errandFlags(cmd, "undrain after this long (default: never)")
	cmd.ValidArgsFunction = byPosition(e.daemon.completeMachine)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		drain, effect, err := carryOut[record.Drain](cmd, e, "/v1/machines/"+url.PathEscape(args[0])+"/drain", url.Values{})
		if errors.Is(err, context.DeadlineExceeded) {
			return e.overdue(args[0]+" is not safe to reboot", "the drain goes on until `stewardd undrain "+args[0]+"`", effect)
		}
		if err != nil {
			return err
		}
		return e.show(cmd, effect, func(p *printer, effect view.Effect) { printDrain(p, drain, effect) })
	}
	return cmd
}

func printDrain(p *printer, drain record.Drain, effect view.Effect) {
	switch {
	case effect.Outcome != view.Complete:
		p.line(bad, "%s is not safe to reboot", drain.Machine)
	case len(effect.Interrupted) > 0:
		p.line(warning, "%s is drained; a reboot interrupts %s", drain.Machine, words.NameList(effect.Interrupted))
	default:
		p.line(good, "%s is drained, and safe to reboot", drain.Machine)
	}
	p.indented(effect.Details)
	var rows [][]cell
	for _, c := range effect.Copies {
		rows = append(rows, cells(c.Unit, c.Reason))
	}
	p.table([]string{"STAYS", "REASON"}, rows)
}

func undrainCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "undrain MACHINE", Short: "End a drain, so that the machine takes units again", Args: arguments(1, 1)}
	daemon := requestCommand(cmd, func(args []string) string { return "/v1/machines/" + url.PathEscape(args[0]) + "/undrain" })
	cmd.ValidArgsFunction = byPosition(daemon.completeMachine)
	return cmd
}

func stopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stop UNIT --for DURATION",
		Short: "Keep a unit stopped in its place for a while, with no commit",
		Long: "Keep a unit, or a template's instances, stopped in its place for a while, with no commit. The units that require it or\n" +
			"trigger it stop too. The command returns when all have stopped, and `stewardd start` ends the stop early.",
		Args: arguments(1, 1),
	}
	e := errandFlags(cmd, "start it again after this long")
	selection := machineFlag(cmd, e.daemon, "stop only the copies on this `machine`")
	cmd.ValidArgsFunction = byPosition(e.daemon.completeUnit)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		stop, effect, err := carryOut[record.Stop](cmd, e, "/v1/units/"+url.PathEscape(args[0])+"/stop", selection())
		if errors.Is(err, context.DeadlineExceeded) {
			return e.overdue(args[0]+" is not known to have stopped", "the stop stays in force until `stewardd start "+args[0]+"`", effect)
		}
		if err != nil {
			return err
		}
		return e.show(cmd, effect, func(p *printer, effect view.Effect) { printStop(p, stop, effect) })
	}
	return cmd
}

// machineFlag adds --machine, and returns what gives its query.
func machineFlag(cmd *cobra.Command, daemon *remote, usage string) func() url.Values {
	machine := cmd.Flags().String("machine", "", usage)
	_ = cmd.RegisterFlagCompletionFunc("machine", daemon.completeMachine)
	return func() url.Values {
		if !cmd.Flags().Changed("machine") {
			return url.Values{}
		}
		return url.Values{"machine": {*machine}}
	}
}

func printStop(p *printer, stop record.Stop, effect view.Effect) {
	if effect.Outcome != view.Complete {
		p.line(bad, "%s is not stopped", stop.Selection)
		p.indented(effect.Details)
		return
	}
	p.line(good, "%s; `%s` ends that", words.Sentence(stop.Reason()), api.StartCommand(stop))
	var rows [][]cell
	for _, c := range effect.Copies {
		row := cells(c.Unit, c.Machine, c.Reason)
		if c.Code == record.StoppedByOperator {
			row[2].text = "" // The first line says as much.
		}
		rows = append(rows, row)
	}
	p.table([]string{"STOPPED", "MACHINE", ""}, rows)
}

// errand has the flags of a command that asks for a drain or a stop, and follows its effect.
type errand struct {
	daemon          *remote
	format          *format
	length, timeout time.Duration
}

func errandFlags(cmd *cobra.Command, lengthUsage string) *errand {
	e := &errand{daemon: remoteFlag(cmd), format: formatFlag(cmd)}
	config.DurationVar(cmd.Flags(), &e.length, "for", 0, lengthUsage)
	config.DurationVar(cmd.Flags(), &e.timeout, "timeout", 10*time.Minute, "stop waiting after this long")
	return e
}

// carryOut posts a request to a path, and then follows its effect there until that has an outcome. The request may
// be made more than once, since each replaces the last.
func carryOut[T record.Drain | record.Stop](cmd *cobra.Command, e *errand, path string, query url.Values) (granted T, last view.Effect, err error) {
	client, err := e.daemon.client()
	if err != nil {
		return granted, last, err
	}
	if cmd.Flags().Changed("for") {
		query.Set("for", e.length.String())
	}
	path += "?" + query.Encode()
	ctx, cancel := context.WithTimeout(cmd.Context(), e.timeout)
	defer cancel()
	progress := &meter{out: cmd.ErrOrStderr(), shown: time.Now()}
	defer progress.clear()
	note := func(effect view.Effect) {
		last = effect
		if effect.Outcome == "" {
			progress.show(view.Progress{Details: effect.Details})
		}
	}
	unavailable := func(why string) { note(view.Effect{Details: []string{why}}) }

	var p persistence
	err = p.retry(ctx, func(ctx context.Context) (err error) {
		granted, err = api.Call[T](ctx, client, http.MethodPost, path, nil)
		return err
	}, unavailable)
	if err != nil && ctx.Err() != nil {
		return granted, last, fmt.Errorf("the request may not have been made; `stewardd status` shows whether it has: %v", err)
	}
	if err != nil {
		return granted, last, err
	}
	p.heard()
	err = p.retry(ctx, func(ctx context.Context) error { return followEffect(ctx, client, path, &p, note) }, unavailable)
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	return granted, last, err
}

// followEffect reads one stream, until an effect has an outcome.
func followEffect(ctx context.Context, client api.Client, path string, p *persistence, note func(view.Effect)) error {
	stream, err := client.Open(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	defer p.heard()
	for lines := json.NewDecoder(stream); ; {
		var effect view.Effect
		if err := lines.Decode(&effect); err != nil {
			return err
		}
		note(effect)
		if effect.Outcome != "" {
			return nil
		}
	}
}

func (e *errand) overdue(what, sequel string, last view.Effect) error {
	headline := fmt.Sprintf("%s after %s; %s", what, e.timeout, sequel)
	return errors.New(strings.Join(append([]string{headline}, last.Details...), "\n  "))
}

func (e *errand) show(cmd *cobra.Command, effect view.Effect, print func(*printer, view.Effect)) error {
	if err := show(cmd, e.format, effect, print); err != nil || effect.Outcome == view.Complete {
		return err
	}
	return errShown
}
