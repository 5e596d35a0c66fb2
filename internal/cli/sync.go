package cli

import (
	"net/http"

	"github.com/spf13/cobra"

	"steward/internal/api"
	"steward/internal/words"
)

func syncCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "sync", Short: "Have the leader fetch now", Args: arguments(0, 0)}
	daemon := remoteFlag(cmd)
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		synced, err := call[api.Synced](cmd, daemon, http.MethodPost, "/v1/sync", nil)
		if err != nil {
			return err
		}
		err = show(cmd, format, synced, func(p *printer, s api.Synced) {
			if s.Refusal != nil {
				p.notice(s.Refusal.Notice())
			} else {
				p.line(plain, "commit %s accepted", words.Short(s.Commit))
			}
		})
		if err == nil && synced.Refusal != nil {
			return errShown
		}
		return err
	}
	return cmd
}
