package cli

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"steward/internal/api"
)

func moveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "move UNIT MACHINE", Short: "Move a unit, with its group, to a machine that suits it", Args: arguments(2, 2)}
	daemon := remoteFlag(cmd)
	format := formatFlag(cmd)
	force := cmd.Flags().Bool("force", false, "move it even if its data stays behind")
	cmd.ValidArgsFunction = byPosition(daemon.completeUnit, daemon.completeMachine)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path := fmt.Sprintf("/v1/units/%s/move?to=%s&force=%t", url.PathEscape(args[0]), url.QueryEscape(args[1]), *force)
		moves, err := call[api.Moves](cmd, daemon, http.MethodPost, path, nil)
		if err != nil {
			return err
		}
		return show(cmd, format, moves, printMoves("moving"))
	}
	return cmd
}

func rebalanceCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rebalance", Short: "Make a few moves that even out the load", Args: arguments(0, 0)}
	daemon := remoteFlag(cmd)
	format := formatFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "only print the moves")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		path := "/v1/rebalance"
		verb := "moving"
		if *dryRun {
			path += "?dry-run=true"
			verb = "would move"
		}
		moves, err := call[api.Moves](cmd, daemon, http.MethodPost, path, nil)
		if err != nil {
			return err
		}
		return show(cmd, format, moves, printMoves(verb))
	}
	return cmd
}

func printMoves(verb string) func(*printer, api.Moves) {
	return func(p *printer, m api.Moves) {
		if len(m.Moves) == 0 {
			p.line(good, "the load is as even as moves can make it")
			return
		}
		p.line(plain, "%s %s", verb, count(len(m.Moves), "unit", "units"))
		var rows [][]cell
		for _, move := range m.Moves {
			rows = append(rows, cells(move.Unit, move.From, move.To))
		}
		p.table([]string{"UNIT", "FROM", "TO"}, rows)
	}
}
