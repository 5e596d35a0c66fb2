// Package cli is stewardd's command line.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"steward/manifest"
)

// errShown ends a command that has already printed why it failed.
var errShown = errors.New("failed")

// Main runs the command that the arguments name and returns the exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err := Root().ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errShown) {
		fmt.Fprintln(os.Stderr, "stewardd:", printableLines(err.Error()))
	}
	return 1
}

// Root returns the tree of commands.
func Root() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:           "stewardd",
		Short:         "Run systemd units from a Git repository, on one host or many",
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(explainFlag)
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"In a repository:", []*cobra.Command{checkCommand(), planCommand()}},
		{"See the cluster:", []*cobra.Command{statusCommand(), machinesCommand(), whyCommand(), waitCommand()}},
		{"Steer the cluster:", []*cobra.Command{syncCommand(), approveCommand(), pauseCommand(), resumeCommand(), restartCommand(), metaCommand(), moveCommand(), rebalanceCommand(), forgetCommand()}},
		{"On a host:", []*cobra.Command{runCommand(), configCommand(), keygenCommand(), snapshotCommand(), restoreCommand(), guardCommand(), versionCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	return root
}

func explainFlag(cmd *cobra.Command, err error) error {
	hint := fmt.Sprintf("see `%s --help`", cmd.CommandPath())
	if name, unknown := strings.CutPrefix(err.Error(), "unknown flag: --"); unknown {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		if meant := manifest.Suggest(name, names); meant != "" {
			hint = fmt.Sprintf("did you mean --%s?", meant)
		}
	}
	return fmt.Errorf("%w; %s", err, hint)
}

// arguments accepts between least and most arguments, and otherwise shows the usage.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("wrong number of arguments; usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// optional returns the first argument, or a default.
func optional(args []string, otherwise string) string {
	return cmp.Or(strings.Join(args[:min(len(args), 1)], ""), otherwise)
}
