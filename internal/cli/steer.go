package cli

import (
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"steward/internal/api"
	"steward/internal/config"
)

func printDone(p *printer, d api.Done) { p.line(plain, "%s", d.Message) }

// requestCommand makes a command of a POST whose answer says what was done.
func requestCommand(cmd *cobra.Command, path func(args []string) string) *remote {
	return requestThrough(remoteFlag(cmd), cmd, path)
}

func requestThrough(daemon *remote, cmd *cobra.Command, path func(args []string) string) *remote {
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		done, err := call[api.Done](cmd, daemon, http.MethodPost, path(args), nil)
		if err != nil {
			return err
		}
		return show(cmd, format, done, printDone)
	}
	return daemon
}

func pauseCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "pause --reason TEXT", Short: "Keep new commits waiting; failover and repair go on", Args: arguments(0, 0)}
	reason := cmd.Flags().String("reason", "", "why, for whoever reads the status: `TEXT`")
	var length time.Duration
	config.DurationVar(cmd.Flags(), &length, "for", 0, "resume after this long")
	requestCommand(cmd, func([]string) string {
		query := url.Values{"reason": {*reason}}
		if cmd.Flags().Changed("for") {
			query.Set("for", length.String())
		}
		return "/v1/pause?" + query.Encode()
	})
	return cmd
}

func resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:       "resume [WHICH]",
		Short:     "End a pause, or the wait after the store was wiped or restored; if both are in force, give pause or recovery",
		Args:      arguments(0, 1),
		ValidArgs: []string{api.ResumePause, api.ResumeRecovery},
	}
	requestCommand(cmd, func(args []string) string { return "/v1/resume?end=" + url.QueryEscape(optional(args, "")) })
	return cmd
}

func approveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "approve [COMMIT]", Short: "Apply the commit that is held", Args: arguments(0, 1)}
	requestCommand(cmd, func(args []string) string { return "/v1/approve?commit=" + url.QueryEscape(optional(args, "")) })
	return cmd
}

func restartCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "restart UNIT", Short: "Restart a unit's copies a few at a time, and retry a quarantined version", Args: arguments(1, 1)}
	daemon := requestCommand(cmd, func(args []string) string { return "/v1/units/" + url.PathEscape(args[0]) + "/restart" })
	cmd.ValidArgsFunction = byPosition(daemon.completeUnit)
	return cmd
}

func promoteCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "promote UNIT", Short: "Let a rollout go on that Promote=manual has stopped after its first healthy copy", Args: arguments(1, 1)}
	daemon := requestCommand(cmd, func(args []string) string { return "/v1/units/" + url.PathEscape(args[0]) + "/promote" })
	cmd.ValidArgsFunction = byPosition(daemon.completeUnit)
	return cmd
}
