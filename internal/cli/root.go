// Package cli is stewardd's command line.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	sd "github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"steward/internal/config"
	"steward/manifest/diag"
)

// exitSettings is EX_CONFIG, after which stewardd.service is not restarted.
const exitSettings = 78

// exitAwaitsPromotion is what `wait` ends with if all is well, and a rollout awaits `stewardd promote`.
const exitAwaitsPromotion = 3

const onHost = "On a host:"

// passingError is a failure of run that the same settings may not meet again.
type passingError struct{ error }

func (e passingError) Unwrap() error { return e.error }

// errShown ends a command that has already printed why it failed.
var errShown = errors.New("failed")

// errAwaitsPromotion ends a wait that has already printed which rollouts do.
var errAwaitsPromotion = errors.New("awaiting promotion")

// Main runs the command that the arguments name and returns the exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return Run(ctx, os.Args[1:], os.Stdout, os.Stderr)
}

// Run is [Main] with the caller's arguments and streams.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := Root()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errShown):
		return 1
	case errors.Is(err, errAwaitsPromotion):
		return exitAwaitsPromotion
	case cmd == root:
		err = suggestCommand(root, args, err)
	case errors.Is(err, fs.ErrPermission) && cmd.GroupID == onHost && os.Geteuid() != 0:
		err = fmt.Errorf("%w; run this with sudo", err)
	}
	message := printableLines(err.Error())
	fmt.Fprintln(stderr, "stewardd:", message)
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
		// Cobra's own suggestion takes several lines, so suggestCommand words it.
		DisableSuggestions:         true,
		SuggestionsMinimumDistance: 2,
	}
	root.SetFlagErrorFunc(explainFlag)
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"In a repository:", []*cobra.Command{initCommand(), checkCommand(), pinCommand(), planCommand(), secretCommand()}},
		{"See the cluster:", []*cobra.Command{statusCommand(), machinesCommand(), whyCommand(), logsCommand(), waitCommand(), historyCommand(), eventsCommand()}},
		{"Steer the cluster:", []*cobra.Command{syncCommand(), approveCommand(), promoteCommand(), pauseCommand(), resumeCommand(), restartCommand(), stopCommand(), startCommand(), drainCommand(), undrainCommand(), metaCommand(), moveCommand(), rebalanceCommand(), forgetCommand(), revokeCommand(), tokenCommand()}},
		{onHost, append(hostCommands(), versionCommand(), manCommand())},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	return root
}

// suggestCommand adds to an error the commands that the first argument may be a misspelling of.
func suggestCommand(root *cobra.Command, args []string, err error) error {
	if meant := root.SuggestionsFor(optional(args, "")); len(args) > 0 && len(meant) > 0 {
		return fmt.Errorf("%w; did you mean %s?", err, strings.Join(meant, " or "))
	}
	return err
}

func explainFlag(cmd *cobra.Command, err error) error {
	hint := fmt.Sprintf("see `%s --help`", cmd.CommandPath())
	if unknown, is := errors.AsType[*pflag.NotExistError](err); is && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		if meant := diag.Suggest(unknown.GetSpecifiedName(), names); meant != "" {
			hint = fmt.Sprintf("did you mean --%s?", meant)
		} else if settings := config.Resembling(unknown.GetSpecifiedName()); len(settings) > 0 && slices.Contains(names, "config") {
			hint = fmt.Sprintf("did you mean --%s?", strings.Join(settings, " or --"))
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
