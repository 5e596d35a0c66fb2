package cli

import (
	"cmp"
	"runtime"

	"github.com/spf13/cobra"
)

// version is set by the Makefile.
var version string

func buildVersion() string { return cmp.Or(version, "dev") }

func versionCommand() *cobra.Command {
	type build struct {
		Version string `json:"version"`
		Go      string `json:"go"`
	}
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: arguments(0, 0)}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return show(cmd, format, build{buildVersion(), runtime.Version()}, func(p *printer, b build) {
			p.line(plain, "stewardd %s (%s)", b.Version, b.Go)
		})
	}
	return cmd
}
