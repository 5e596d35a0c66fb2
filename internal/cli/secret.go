package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"steward/internal/agekey"
	"steward/internal/secrets"
	"steward/internal/view"
	"steward/internal/words"
	"steward/manifest/diag"
)

func secretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "secret",
		Short: "Encrypt secrets for the recipients that the repository lists",
		Long: "Encrypt secrets for the recipients that the repository lists. Those of secrets/NAME.age are in\n" +
			"secrets/NAME.recipients, or else in the nearest recipients.txt. `stewardd machines --keys` prints the machines' keys.",
		SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return suggestCommand(cmd, args, errors.New("`stewardd secret` takes set or rekey"))
			}
			return cmd.Help()
		},
	}
	cmd.AddCommand(secretSetCommand(), secretRekeyCommand())
	return cmd
}

func secretSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "set NAME",
		Short:   "Encrypt standard input as secrets/NAME.age",
		Example: "  stewardd secret set tls-key <key.pem\n  stewardd secret set prod/db-password    # asks for it",
		Args:    arguments(1, 1),
	}
	dir := treeFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		tree, err := openTree(*dir)
		if err != nil {
			return err
		}
		defer tree.Close()
		written, err := tree.Set(args[0], func() ([]byte, error) { return readSecret(cmd) })
		if err != nil {
			return err
		}
		return printWritten(cmd, written)
	}
	return cmd
}

func secretRekeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rekey",
		Short:   "Encrypt every secret again, for the recipients that are listed now",
		Long:    "Encrypt every secret again, for the recipients that are listed now. It changes nothing unless it can do them all.",
		Example: "  stewardd secret rekey --identity ~/.ssh/id_ed25519",
		Args:    arguments(0, 0),
	}
	dir := treeFlag(cmd)
	identities := cmd.Flags().StringArrayP("identity", "i", nil, "a `file` with an age or SSH private key that opens the secrets; may be repeated")
	force := cmd.Flags().Bool("force", false, "go ahead even if your keys could not open a secret afterwards")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		keys, err := readKeys(cmd, *identities)
		if err != nil {
			return err
		}
		tree, err := openTree(*dir)
		if err != nil {
			return err
		}
		defer tree.Close()
		written, err := tree.Rekey(keys, *force)
		if err != nil {
			return err
		}
		return printWritten(cmd, written...)
	}
	return cmd
}

// treeFlag is not an argument, as it is for check, since people would take that for the secret's value.
func treeFlag(cmd *cobra.Command) *string {
	return cmd.Flags().StringP("dir", "C", ".", "the `folder` that holds secrets/")
}

func openTree(dir string) (*secrets.Tree, error) {
	if err := checkFolder(dir); err != nil {
		return nil, err
	}
	return secrets.Open(dir)
}

func printWritten(cmd *cobra.Command, written ...secrets.Written) error {
	p := newPrinter(cmd.OutOrStdout())
	for _, w := range written {
		verb := "wrote"
		if w.Replaced {
			verb = "replaced"
		}
		p.line(plain, "%s %s, for %s in %s", verb, w.Path, count(w.Recipients, "key", "keys"), w.List)
	}
	if len(written) == 0 {
		p.line(plain, "there are no secrets")
	}
	return p.flush()
}

// readSecret takes standard input byte for byte, or asks twice for one line if that is a terminal.
func readSecret(cmd *cobra.Command) ([]byte, error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return interruptible(cmd, func() ([]byte, error) { return io.ReadAll(io.LimitReader(cmd.InOrStdin(), secrets.MaxSize+1)) })
	}
	first, err := askUnseen(cmd, "Secret (one line, not shown): ")
	if err != nil {
		return nil, err
	}
	second, err := askUnseen(cmd, "Again: ")
	if err == nil && !bytes.Equal(first, second) {
		return nil, errors.New("the two differ, so nothing is written; give a secret of several lines with <FILE")
	}
	return first, err
}

// askUnseen reads a line from the terminal without showing it.
func askUnseen(cmd *cobra.Command, prompt string) ([]byte, error) {
	terminal := int(os.Stdin.Fd())
	state, err := term.GetState(terminal)
	if err != nil {
		return nil, errors.New("standard input is no terminal to ask on")
	}
	cmd.PrintErr(prompt)
	defer cmd.PrintErrln()
	line, err := interruptible(cmd, func() ([]byte, error) { return term.ReadPassword(terminal) })
	return line, errors.Join(err, term.Restore(terminal, state))
}

// interruptible gives up on a read when the command is interrupted. The read then ends with the process.
// Ctrl-C also ends the command that feeds a pipe, so what has come by then may be cut short.
func interruptible(cmd *cobra.Command, read func() ([]byte, error)) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		if cmd.Context().Err() == nil {
			return data, err
		}
	case <-cmd.Context().Done():
	}
	return nil, errors.New("interrupted")
}

func readKeys(cmd *cobra.Command, files []string) (agekey.Keys, error) {
	var all agekey.Keys
	if len(files) == 0 {
		return all, errors.New("give the private key that opens the secrets now, as in --identity ~/.ssh/id_ed25519")
	}
	for _, file := range files {
		keys, err := readKeyFile(cmd, file)
		if err != nil {
			return all, fmt.Errorf("--identity: %w", err)
		}
		all.Identities = append(all.Identities, keys.Identities...)
		all.Public = append(all.Public, keys.Public...)
	}
	return all, nil
}

func readKeyFile(cmd *cobra.Command, file string) (agekey.Keys, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return agekey.Keys{}, err
	}
	passphrase := sync.OnceValues(func() ([]byte, error) { return askUnseen(cmd, "Passphrase of "+file+": ") })
	keys, err := agekey.Parse(data, passphrase)
	if err != nil {
		return keys, fmt.Errorf("%s: %w", file, err)
	}
	return keys, nil
}

// printKeys prints a list of recipients. It prints none that lacks a machine, since a rekey would shut that one out.
func printKeys(cmd *cobra.Command, machines ...view.Machine) error {
	var lines, keyless []string
	for _, m := range machines {
		var keys []string
		for _, published := range m.PublicKeys {
			if key, err := agekey.ParseRecipient(published); err == nil {
				keys = append(keys, key.Line)
			}
		}
		if len(keys) == 0 {
			keyless = append(keyless, m.Name)
		}
		lines = slices.Concat(lines, []string{"# " + diag.Printable(m.Name)}, keys)
	}
	switch {
	case len(machines) == 0:
		return errors.New("no machine matches")
	case len(keyless) > 0:
		return diag.Errorf("a machine needs an Ed25519 SSH host key or --age-identity, and this release of stewardd; or choose others with NAME or --where",
			"no public key is known for %s", words.NameList(keyless))
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), strings.Join(lines, "\n"))
	return err
}
