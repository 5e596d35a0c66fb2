package cli

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"steward/internal/config"
	"steward/internal/daemon"
)

func snapshotCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "snapshot FILE", Short: "Back up the embedded store", Args: arguments(1, 1)}
	daemon := socketFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := renameio.NewPendingFile(args[0], renameio.WithTempDir(filepath.Dir(args[0])), renameio.WithPermissions(0o600))
		if err != nil {
			return err
		}
		defer file.Cleanup() //nolint:errcheck // It does nothing once the file is in place.
		client, err := daemon.client()
		if err != nil {
			return err
		}
		snapshot, err := client.Open(cmd.Context(), http.MethodGet, "/v1/snapshot", nil)
		if err != nil {
			return err
		}
		defer snapshot.Close()
		size, err := io.Copy(file, snapshot)
		if err != nil {
			return fmt.Errorf("the snapshot is incomplete, so %s is as it was: %w", args[0], err)
		}
		if err := file.CloseAtomicallyReplace(); err != nil {
			return err
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s (%d bytes).\n", args[0], size)
		return err
	}
	return cmd
}

func restoreCommand() *cobra.Command {
	var settings config.Config
	flags := settings.Flags()
	cmd := &cobra.Command{
		Use:   "restore [FILE]",
		Short: "Make this server the start of a new store, from a snapshot or from its own data",
		Long: "Make this server the start of a new store, from a snapshot or, with no FILE, from its own data.\n" +
			"Stop stewardd first. It takes the settings of `stewardd run`.",
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := settings.Load(flags, os.Getenv); err != nil {
				return err
			}
			if err := daemon.Restore(&settings, optional(args, ""), newLog()); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "Restored. On every other server, stop stewardd and move %s away.\n"+
				"Then start stewardd on all of them, check `stewardd status`, and run `stewardd resume`.\n", filepath.Join(settings.StateDir, "etcd"))
			return err
		},
	}
	cmd.Flags().AddFlagSet(flags)
	cmd.Flags().SortFlags = false
	return cmd
}
