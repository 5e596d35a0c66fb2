package cli

import "github.com/spf13/cobra"

// hostCommands are those that make sense only where stewardd can run.
func hostCommands() []*cobra.Command {
	return []*cobra.Command{
		runCommand(), configCommand(), keygenCommand(), snapshotCommand(), restoreCommand(), reclaimCommand(),
		guardCommand(), handOverCommand(), restoreOriginalsCommand(),
	}
}
