package cli

import (
	"net/http"

	"github.com/spf13/cobra"

	"steward/internal/api"
	"steward/internal/cluster"
	"steward/internal/commits"
)

func syncCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "sync", Short: "Have the leader fetch now", Args: arguments(0, 0)}
	daemon, format := remoteFlag(cmd), formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		synced, err := call[api.Synced](cmd, daemon, http.MethodPost, "/v1/sync", nil)
		if err != nil {
			return err
		}
		err = show(cmd, format, synced, func(p *printer, s api.Synced) {
			if s.Refusal != nil {
				printRefusal(p, s.Commit, s.Accepted, s.Refusal)
			} else {
				p.line(plain, "commit %s accepted", commits.Short(s.Commit))
			}
		})
		if err == nil && synced.Refusal != nil {
			return errShown
		}
		return err
	}
	return cmd
}

func printRefusal(p *printer, announced, accepted string, refusal *cluster.Refusal) {
	running := "nothing has been accepted yet"
	if accepted != "" {
		running = "still running " + commits.Short(accepted)
	}
	p.line(bad, "commit %s %s; %s", commits.Short(announced), refusal.Verdict(), running)
	p.indented(refusal.Problems)
}
