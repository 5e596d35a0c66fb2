//go:build !linux

package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

// hostCommands are hidden here, and say where they do work.
func hostCommands() []*cobra.Command {
	var commands []*cobra.Command
	for _, name := range []string{"run", "config", "keygen", "snapshot", "restore", "reclaim"} {
		commands = append(commands, &cobra.Command{
			Use: name, Hidden: true, DisableFlagParsing: true,
			RunE: func(*cobra.Command, []string) error {
				return fmt.Errorf("`stewardd %s` works only on a host, which runs Linux with systemd", name)
			},
		})
	}
	return commands
}
