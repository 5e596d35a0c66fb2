// Package cli is stewardd's command line.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"

	sd "github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"steward/manifest/diag"
)

// exitSettings is EX_CONFIG, after which stewardd.service is not restarted.
const exitSettings = 78

// oneLineSuggestion gives cobra's guess at a misspelt command the form of other errors.
var oneLineSuggestion = strings.NewReplacer("\n\nDid you mean this?\n\t", "; did you mean ", "\n\t", " or ")

const onHost = "On a host:"

// passingError is a failure of run that the same settings may not meet again.
type passingError struct{ error }

func (e passingError) Unwrap() error { return e.error }

// errShown ends a command that has already printed why it failed.
var errShown = errors.New("failed")

// Main runs the command that the arguments name and returns the exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cmd, err := Root().ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errShown):
		return 1
	case !cmd.HasParent() && strings.Contains(err.Error(), "\n\t"):
		err = errors.New(oneLineSuggestion.Replace(strings.TrimSpace(err.Error())) + "?")
	case errors.Is(err, fs.ErrPermission) && cmd.GroupID == onHost && os.Geteuid() != 0:
		err = fmt.Errorf("%w; run this with sudo", err)
	}
	message := printableLines(err.Error())
	fmt.Fprintln(os.Stderr, "stewardd:", message)
	if cmd.Name() != "run" {
		return 1
	}
	// `systemctl status` shows this. Outside systemd it does nothing.
	_, _ = sd.SdNotify(false, "STATUS="+strings.ReplaceAll(message, "\n", " | "))
	if _, passing := errors.AsType[passingError](err); !passing {
		return exitSettings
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
		{"In a repository:", []*cobra.Command{initCommand(), checkCommand(), planCommand()}},
		{"See the cluster:", []*cobra.Command{statusCommand(), machinesCommand(), whyCommand(), waitCommand()}},
		{"Steer the cluster:", []*cobra.Command{syncCommand(), approveCommand(), pauseCommand(), resumeCommand(), restartCommand(), metaCommand(), moveCommand(), rebalanceCommand(), forgetCommand()}},
		{onHost, []*cobra.Command{runCommand(), configCommand(), keygenCommand(), snapshotCommand(), restoreCommand(), guardCommand(), versionCommand(), manCommand()}},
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
		if meant := diag.Suggest(name, names); meant != "" {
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
	if len(args) == 0 {
		return otherwise
	}
	return cmp.Or(args[0], otherwise)
}
