package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const manEnd = `.SH FILES
.TP
.I /etc/steward/stewardd.yaml
Settings: each flag of \fBrun\fR is a key.
.TP
.I /var/lib/steward
The clone, the assignment and etcd's data.
.TP
.I /run/steward/api.sock
The socket through which commands reach the running stewardd.
.SH EXIT STATUS
0 on success, 78 if \fBrun\fR refuses its settings or the cluster key, and otherwise 1.
.SH SEE ALSO
.BR systemctl (1),
.BR systemd.unit (5)
`

// roff keeps text from being read as markup.
var roff = strings.NewReplacer(`\`, `\e`, "-", `\-`, "\n", "\n\\&", "`", `\(ga`, "'", `\(aq`, `"`, `\(dq`, "…", "...").Replace

func manCommand() *cobra.Command {
	return &cobra.Command{Use: "man", Hidden: true, Args: arguments(0, 0), RunE: func(cmd *cobra.Command, _ []string) error {
		var page strings.Builder
		root := cmd.Root()
		fmt.Fprintf(&page, ".TH STEWARDD 1 \"\" \"steward %s\"\n.SH NAME\nstewardd \\- %s\n", roff(root.Version), roff(root.Short))
		page.WriteString(".SH SYNOPSIS\n.B stewardd\n.I command\n.RI [ flags ]\n.SH COMMANDS\n")
		describeCommands(&page, root)
		_, err := io.WriteString(cmd.OutOrStdout(), page.String()+manEnd)
		return err
	}}
}

func describeCommands(page *strings.Builder, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if !cmd.IsAvailableCommand() {
			continue
		}
		fmt.Fprintf(page, ".SS \"%s\"\n\\&%s\n", roff(cmd.UseLine()), roff(cmp.Or(cmd.Long, cmd.Short)))
		if cmd.Example != "" {
			fmt.Fprintf(page, ".PP\n.nf\n\\&%s\n.fi\n", roff(cmd.Example))
		}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { describeFlag(page, flag) })
		if cmd.GroupID != "" { // Cobra's own commands explain themselves at length.
			describeCommands(page, cmd)
		}
	}
}

func describeFlag(page *strings.Builder, flag *pflag.Flag) {
	if flag.Hidden {
		return
	}
	value, usage := pflag.UnquoteUsage(flag)
	switch {
	case flag.Name == "name": // Its default is that of the host that writes the page.
		usage += " (default: the hostname)"
	case flag.DefValue != "" && flag.DefValue != "[]" && flag.DefValue != "false" && flag.DefValue != "0s":
		usage += " (default: " + flag.DefValue + ")"
	}
	fmt.Fprintf(page, ".TP\n\\fB\\-\\-%s\\fR \\fI%s\\fR\n\\&%s\n", roff(flag.Name), roff(value), roff(usage))
}
