package cli

import (
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"steward/internal/api"
)

func revokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke MACHINE",
		Short: "Shut out a host that joined by token",
		Long: "Shut out a host that joined by token, for good. It then counts as lost, so its units start elsewhere\n" +
			"once its fences have run out. To end a token, use `stewardd token revoke`.",
		Args: arguments(1, 1),
	}
	daemon := remoteFlag(cmd)
	format := formatFlag(cmd)
	cmd.ValidArgsFunction = byPosition(daemon.completeMachine)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		revoked, err := call[api.Revoked](cmd, daemon, http.MethodPost, "/v1/machines/"+url.PathEscape(args[0])+"/revoke", nil)
		if err != nil {
			return err
		}
		return show(cmd, format, revoked, func(p *printer, r api.Revoked) {
			p.line(plain, "%s is shut out, and counts as lost", r.Machine)
			if r.Token != "" {
				p.line(warning, "the token that it joined with still admits hosts; end that with `stewardd token revoke %s`", r.Token)
			}
		})
	}
	return cmd
}
