package cli

import (
	"net/url"

	"github.com/spf13/cobra"

	"steward/internal/view"
	"steward/internal/words"
)

func whyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "why UNIT", Short: "Explain why a unit is where it is, or nowhere", Args: arguments(1, 1)}
	daemon := remoteFlag(cmd)
	format := formatFlag(cmd)
	cmd.ValidArgsFunction = byPosition(daemon.completeUnit)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		why, err := get[view.Why](cmd, daemon, "/v1/units/"+url.PathEscape(args[0])+"/why")
		if err != nil {
			return err
		}
		if err := show(cmd, format, why, printWhy); err != nil {
			return err
		}
		return printLastLines(cmd, daemon, format, why.Failed)
	}
	return cmd
}

func printWhy(p *printer, why view.Why) {
	for _, e := range why.Units {
		p.gap()
		if len(e.Machines) == 0 {
			p.line(bad, "%s is not placed: %s", e.Unit, e.Reason)
		} else {
			p.line(strong, "%s belongs on %s: %s", e.Unit, words.NameList(e.Machines), e.Reason)
		}
		unsettled, _ := limit(filter{}, e.Sentences)
		p.indented(unsettled)

		var rows [][]cell
		if len(e.Possible) > 0 {
			rows = append(rows, []cell{{text: words.NameList(e.Possible)}, {"would do", good}})
		}
		for _, verdict := range e.RuledOut {
			rows = append(rows, cells(words.NameList(verdict.Machines), verdict.Reason))
		}
		p.table([]string{"MACHINES", "VERDICT"}, rows)
	}
	if why.More > 0 {
		p.gap()
		p.line(plain, "and %d more instances; ask for one by name", why.More)
	}
}
