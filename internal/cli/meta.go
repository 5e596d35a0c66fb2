package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"steward/internal/api"
	"steward/internal/config"
)

func metaCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "meta",
		Short: "Override a machine's metadata while it runs",
		Long: "Override a machine's metadata while it runs. MACHINE is a name, a machine ID, or self.\n" +
			"Each command prints the copies that the change stops or moves.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		metaEdit("set MACHINE KEY=VALUE...", "Set values, above every other layer", "add"),
		metaEdit("unset MACHINE KEY...", "Hide values that lower layers set", "remove"),
		metaEdit("reset MACHINE [KEY...]", "Return keys, or all of them, to the lower layers", "reset"),
	)
	return cmd
}

func metaEdit(use, short, op string) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: arguments(1, math.MaxInt)}
	daemon := remoteFlag(cmd)
	cmd.ValidArgsFunction = byPosition(daemon.completeMachine)
	force := cmd.Flags().Bool("force", false, "go ahead even if a unit would be left with no copy")
	var ttl time.Duration
	if op != "reset" {
		cmd.Args = arguments(2, math.MaxInt)
		config.DurationVar(cmd.Flags(), &ttl, "ttl", 0, "let the change lapse after this long, unless it is made again")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		patch, err := operations(op, args[0], args[1:])
		if err != nil {
			return err
		}
		for i := range patch {
			if cmd.Flags().Changed("ttl") {
				patch[i].TTL = new(ttl.Seconds())
			}
		}
		body, _ := json.Marshal(patch) // It holds only text and numbers.
		patched, err := call[api.Patched](cmd, daemon, http.MethodPatch, fmt.Sprintf("/v1/machines?check=true&force=%t", *force), body)
		for _, line := range patched.Effects.Lines() {
			fmt.Fprintln(cmd.OutOrStdout(), printableLines(line))
		}
		for _, note := range patched.Notes {
			cmd.PrintErrln("note:", note)
		}
		return err
	}
	return cmd
}

func operations(op, machine string, words []string) ([]api.Operation, error) {
	if len(words) == 0 {
		return []api.Operation{{Op: op, Path: api.MetadataPath(machine, "")}}, nil
	}
	patch := make([]api.Operation, len(words))
	roles := ""
	for i, word := range words {
		key, value, paired := strings.Cut(word, "=")
		switch {
		case key == "":
			return nil, fmt.Errorf("%q has no key", word)
		case op == "add" && !paired:
			return nil, fmt.Errorf("%q has no value; write KEY=VALUE, or use `stewardd meta unset` to hide a key", word)
		case op != "add" && paired:
			return nil, fmt.Errorf("%q has a value; give only the key, %s", word, key)
		case key == "role" || key == "roles": // This is the one key with several values.
			roles += "," + value
			value = roles
		case strings.Contains(value, ",") && strings.Contains(value[strings.Index(value, ","):], "="):
			return nil, fmt.Errorf("%q looks like several pairs; separate them with spaces, or use the API for such a value", word)
		}
		patch[i] = api.Operation{Op: op, Path: api.MetadataPath(machine, key)}
		if paired {
			patch[i].Value, _ = json.Marshal(value) // A string can always be encoded.
		}
	}
	return patch, nil
}
