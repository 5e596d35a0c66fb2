package cli

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"steward/internal/api"
)

func forgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget MACHINE",
		Short: "Remove a machine that is off for good",
		Long: "Remove a machine that is off for good, with its runtime metadata. This counts as the stop of all its\n" +
			"units, so they start elsewhere: make sure that the host is not merely cut off.",
		Args: arguments(1, 1),
	}
	daemon := remoteFlag(cmd)
	format := formatFlag(cmd)
	force := cmd.Flags().Bool("force", false, "do not wait for a planned stop or a fence to run out")
	cmd.ValidArgsFunction = byPosition(daemon.completeMachine)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		forgotten, err := call[api.Forgotten](cmd, daemon, http.MethodDelete, fmt.Sprintf("/v1/machines/%s?force=%t", url.PathEscape(args[0]), *force), nil)
		if err != nil {
			return err
		}
		return show(cmd, format, forgotten, func(p *printer, f api.Forgotten) {
			p.line(plain, "forgot %s", f.Machine)
			if len(f.Released) > 0 {
				p.line(warning, "these may now start elsewhere: %s", strings.Join(f.Released, ", "))
			}
		})
	}
	return cmd
}
