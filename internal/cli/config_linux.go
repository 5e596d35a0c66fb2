package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"steward/internal/api"
	"steward/internal/config"
)

func configCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Show each setting's value and where it comes from",
		Long: "Show each setting's value and where it comes from. These are the running stewardd's settings. If none\n" +
			"runs, or if you give any of run's flags, they are those that `stewardd run` would have in this shell.",
		Args: arguments(0, 0),
	}
	daemon := socketFlag(cmd)
	format := formatFlag(cmd)
	cmd.Flags().AddFlagSet(daemon.flags)
	cmd.Flags().SortFlags = false
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		local := false
		daemon.flags.VisitAll(func(f *pflag.Flag) { local = local || f.Changed && f.Name != "socket" })
		var settings []config.Setting
		var err error
		if !local {
			settings, err = get[[]config.Setting](cmd, daemon, "/v1/config")
		}
		if errors.Is(err, api.ErrNoDaemon) {
			cmd.PrintErrln("note: stewardd is not running; these are the settings that it would have in this shell")
			local = true
		}
		if local {
			settings, err = localSettings(&daemon.config, daemon.flags)
		}
		if err != nil {
			return err
		}
		return show(cmd, format, settings, func(p *printer, settings []config.Setting) {
			var rows [][]cell
			for _, s := range settings {
				rows = append(rows, []cell{{text: s.Name}, {text: s.Value}, {text: s.Source}, {strings.Join(s.Shadows, ", "), warning}})
			}
			p.table([]string{"SETTING", "VALUE", "SOURCE", "SHADOWS"}, rows)
		})
	}
	return cmd
}

func localSettings(c *config.Config, flags *pflag.FlagSet) ([]config.Setting, error) {
	if err := c.Load(flags, os.Getenv); err != nil {
		return nil, err
	}
	host, _, _ := c.ReadMetadata(nil)
	if len(host.Errors) > 0 {
		return nil, config.Join(host.Errors)
	}
	return append(c.Settings, host.Settings()...), nil
}
