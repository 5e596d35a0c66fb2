package cli

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"steward/internal/api"
	"steward/internal/record"
)

func startCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start UNIT",
		Short: "Run a job now, where it belongs, and exit with its result",
		Long: "Run a job now, where it belongs, and exit with its result. A job is a oneshot or a timer's service.\n" +
			"The command waits for as long as the run takes. If it is interrupted, the run goes on.",
		Args: arguments(1, 1),
	}
	daemon := remoteFlag(cmd)
	format := formatFlag(cmd)
	cmd.ValidArgsFunction = byPosition(daemon.completeUnit)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		runs, err := await[api.Runs](cmd.Context(), daemon, http.MethodPost, "/v1/units/"+url.PathEscape(args[0])+"/start", nil)
		if err != nil {
			return err
		}
		var failed []record.CopyID
		for _, r := range runs.Runs {
			if !r.Succeeded {
				failed = append(failed, r.CopyID)
			}
		}
		if err := show(cmd, format, runs, printRuns); err != nil || len(failed) == 0 {
			return err
		}
		return cmp.Or(printLastLines(cmd, daemon, format, failed), errShown)
	}
	return cmd
}

func printRuns(p *printer, runs api.Runs) {
	for _, r := range runs.Runs {
		if r.Succeeded {
			p.line(good, "%s succeeded on %s", r.Unit, r.Machine)
		} else {
			p.line(bad, "%s did not succeed on %s: %s", r.Unit, r.Machine, r.Reason)
		}
	}
}
