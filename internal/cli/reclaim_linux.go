package cli

import "github.com/spf13/cobra"

func reclaimCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reclaim",
		Short: "Let this host take its name back from a boot that is over",
		Long: "Let this host take its name back from an earlier boot that was not seen to shut down. Its one-copy units\n" +
			"then start here: make sure that this host is no clone of one that still runs.",
		Args: arguments(0, 0),
	}
	requestThrough(socketFlag(cmd), cmd, func([]string) string { return "/v1/reclaim" })
	return cmd
}
