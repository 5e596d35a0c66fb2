package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"steward/executor/install"
	"steward/executor/systemd"
	"steward/internal/config"
	"steward/internal/daemon"
	"steward/internal/fence"
)

func runCommand() *cobra.Command {
	var settings config.Config
	flags := settings.Flags()
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the agent",
		Long: "Run the agent. Every setting is also a STEWARD_* variable and a key of the settings file;\n" +
			"a flag is stronger than a variable, and a variable than the file.",
		Example: "  stewardd run --repo URL\n" +
			"  stewardd run --repo URL --key-file /etc/steward/cluster.key --servers 10.0.0.1,10.0.0.2,10.0.0.3\n" +
			"  stewardd run --repo URL --join-token-file /etc/steward/join.token\n" +
			"  stewardd run --repo URL --etcd-endpoints https://etcd.example.com:2379",
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			log := newLog()
			for _, warning := range config.Misspelt(os.Environ()) {
				log.Warn(warning)
			}
			if err := settings.Load(flags, os.Getenv); err != nil {
				return err
			}
			if err := daemon.Check(&settings); err != nil {
				return err
			}
			if err := daemon.Run(cmd.Context(), &settings, buildVersion(), log); err != nil {
				return passingError{err}
			}
			return nil
		},
	}
	cmd.Flags().AddFlagSet(flags)
	cmd.Flags().SortFlags = false
	return cmd
}

// newLog writes to standard error, and leaves the time to the journal when that is where it goes.
func newLog() *slog.Logger {
	if os.Getenv("JOURNAL_STREAM") != "" && !isTerminal(os.Stderr) {
		return logTo(os.Stderr, withoutTime)
	}
	return logTo(os.Stderr, nil)
}

func logTo(w io.Writer, replace func(groups []string, a slog.Attr) slog.Attr) *slog.Logger {
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{ReplaceAttr: replace}))
}

func withoutTime(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return a
}

// guardCommand is what the guard unit runs. Its arguments never change, since a guard that an
// earlier release installed runs the present binary.
func guardCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "guard", Hidden: true, Args: arguments(0, 0)}
	reap := cmd.Flags().Bool("reap", false, "kill the fenced units that do not stop in time")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		journal := fence.OpenJournal()
		defer journal.Close()
		log, run := logTo(journal, withoutTime), fence.Files(fence.Dir).Guard
		if *reap {
			run = fence.Files(fence.Dir).Reap
		}
		err := run(cmd.Context(), &systemd.Reaper{}, log)
		if err != nil {
			log.Error(err.Error()) // The guard's unit has no standard error.
		}
		return err
	}
	return cmd
}

// handOverCommand is what a shutdown runs before it stops steward's units.
func handOverCommand() *cobra.Command {
	return &cobra.Command{
		Use: daemon.HandOverCommand, Hidden: true, Args: arguments(0, 0),
		Run: func(cmd *cobra.Command, _ []string) { daemon.AwaitHandOver(cmd.Context()) },
	}
}

// restoreOriginalsCommand is what the package's removal runs once stewardd has stopped.
func restoreOriginalsCommand() *cobra.Command {
	var settings config.Config
	flags := settings.Flags()
	cmd := &cobra.Command{Use: "restore-originals", Hidden: true, Args: arguments(0, 0)}
	cmd.Flags().AddFlagSet(flags)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// A fault in some other setting must not keep the files from the host.
		settingsErr := settings.Load(flags, os.Getenv)
		stateDir := settings.StateDir
		if last := install.LastStateDir(); last != "" && !flags.Changed("state-dir") {
			stateDir, settingsErr = last, nil
		}
		if _, err := os.Stat(stateDir); errors.Is(err, fs.ErrNotExist) {
			return settingsErr
		}
		restored, displaced, err := daemon.RestoreOriginals(stateDir)
		for _, path := range restored {
			fmt.Fprintf(cmd.OutOrStdout(), "%s is the host's own file again.\n", path)
		}
		for _, d := range displaced {
			fmt.Fprintf(cmd.OutOrStdout(), "Another version of %s is kept as %s.\n", d.Path, d.KeptAt)
		}
		return errors.Join(err, settingsErr)
	}
	return cmd
}
