package cli

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/spf13/cobra"

	"steward/internal/api"
	"steward/internal/record"
	"steward/internal/words"
)

func startCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start UNIT",
		Short: "End a unit's stop; or run a job now, where it belongs, and exit with its result",
		Long: "End a unit's stop. If it has none and is a job, which is a oneshot or a timer's service, run it now and exit with its result.\n" +
			"The command then waits for as long as the run takes. If it is interrupted, the run goes on.",
		Args: arguments(1, 1),
	}
	daemon := remoteFlag(cmd)
	format := formatFlag(cmd)
	selection := machineFlag(cmd, daemon, "end only the stop on this `machine`")
	cmd.ValidArgsFunction = byPosition(daemon.completeUnit)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		runs, err := await[api.Runs](cmd.Context(), daemon, http.MethodPost, "/v1/units/"+url.PathEscape(args[0])+"/start?"+selection().Encode(), nil)
		if err != nil {
			return err
		}
		hasFailed := slices.ContainsFunc(runs.Runs, func(r api.Run) bool { return !r.Succeeded })
		if err := show(cmd, format, runs, printRuns); err != nil || !hasFailed {
			return err
		}
		return cmp.Or(printLastLines(cmd, daemon, format, failedInTheirRun(runs)), errShown)
	}
	return cmd
}

// failedInTheirRun leaves out the copies that have not run, or were stopped: their latest failure is an earlier one.
func failedInTheirRun(runs api.Runs) (failed []record.CopyID) {
	for _, r := range runs.Runs {
		if r.Code == record.RunFailed {
			failed = append(failed, r.CopyID)
		}
	}
	return failed
}

func printRuns(p *printer, runs api.Runs) {
	if len(runs.Runs)+len(runs.Ended) == 0 {
		p.line(warning, "the damaged record of drains and stops is discarded, so every stop has ended")
	}
	for _, stop := range runs.Ended {
		p.line(good, "the stop of %s has ended; follow it with `stewardd wait`", stop.Selection)
	}
	for _, stop := range runs.Remaining {
		p.line(warning, "%s; `%s` ends that too", words.Sentence(stop.Reason()), api.StartCommand(stop))
	}
	for _, r := range runs.Runs {
		if r.Succeeded {
			p.line(good, "%s succeeded on %s", r.Unit, r.Machine)
		} else {
			p.line(bad, "%s did not succeed on %s: %s", r.Unit, r.Machine, r.Reason)
		}
	}
}
