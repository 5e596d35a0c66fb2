package cli

import (
	"github.com/spf13/cobra"

	"steward/internal/clusterkey"
)

func keygenCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "keygen FILE", Short: "Make the cluster key, or take a step in changing it", Args: arguments(1, 1)}
	const again = "Copy it to every host and restart stewardd there, one server at a time"
	steps := []struct {
		flag, help, next string
		do               func(string) error
	}{
		{"add", "step 1 of changing the key: trust a new key as well", again + "; then replace every token, and run keygen --promote.", clusterkey.Add},
		{"promote", "step 2: use the new key", again + "; then run keygen --retire.", clusterkey.Promote},
		{"retire", "step 3: stop trusting the old key", again + ".", clusterkey.Retire},
	}
	for _, step := range steps {
		cmd.Flags().Bool(step.flag, false, step.help)
	}
	cmd.MarkFlagsMutuallyExclusive("add", "promote", "retire")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		do := clusterkey.Generate
		next := "Copy it to every host, with mode 0600."
		for _, step := range steps {
			if chosen, _ := cmd.Flags().GetBool(step.flag); chosen {
				do = step.do
				next = step.next
			}
		}
		if err := do(args[0]); err != nil {
			return err
		}
		p := newPrinter(cmd.OutOrStdout())
		p.line(plain, "Wrote %s. %s", args[0], next)
		return p.flush()
	}
	return cmd
}
