package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/spf13/cobra"

	"steward/executor/artifact"
	"steward/internal/agekey"
	"steward/internal/check"
	"steward/internal/statefile"
	"steward/manifest"
)

func pinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pin [DIR]",
		Short: "Write the digests that Artifact= lines lack",
		Long: "Download each artifact of a work tree that has no sha256=, and write its digest into the file.\n" +
			"A digest that is there stays as it is. Nothing of a download is kept.",
		Args: arguments(0, 1),
	}
	identity := cmd.Flags().String("age-identity", "", "`file` with the age or SSH key that decrypts a token= (default: the host's Ed25519 SSH key)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir := optional(args, ".")
		if err := checkFolder(dir); err != nil {
			return err
		}
		p := newPrinter(cmd.OutOrStdout())
		keys := sync.OnceValues(func() (agekey.Keys, error) { return readKeyFile(cmd, cmp.Or(*identity, agekey.HostKey)) })
		pins := pinner{dir: dir, keys: keys, digests: map[string]string{}}
		unpinned := manifest.FindUnpinned(os.DirFS(dir))
		failures := 0
		for _, u := range unpinned {
			if sum, err := pins.pin(cmd.Context(), u); err != nil {
				failures++
				p.line(bad, "%s: cannot pin %s: %v", u.At, artifact.Shown(u.Artifact), err)
			} else {
				p.line(plain, "%s: %s sha256=%s", u.At, artifact.Shown(u.Artifact), sum)
			}
			if err := p.flush(); err != nil {
				return err
			}
		}
		if failures > 0 {
			return fmt.Errorf("%d of %s could not be pinned", failures, count(len(unpinned), "artifact", "artifacts"))
		}
		return concludePinning(p, dir, len(unpinned))
	}
	return cmd
}

// concludePinning shows the tree's errors, if it has any: a line with a mistake may have been passed over.
func concludePinning(p *printer, dir string, pinned int) error {
	errs := check.Tree(os.DirFS(dir), "").Problems.Errors()
	for _, problem := range errs {
		printProblem(p, problem)
	}
	if len(errs) == 0 {
		p.line(good, "ok: pinned %s", count(pinned, "artifact", "artifacts"))
		return p.flush()
	}
	p.line(bad, "pinned %s; %s left", count(pinned, "artifact", "artifacts"), count(len(errs), "error is", "errors are"))
	return cmp.Or(p.flush(), errShown)
}

// pinner writes digests into the files of one work tree.
type pinner struct {
	dir string
	// keys reads those that decrypt tokens, when one is first needed.
	keys func() (agekey.Keys, error)
	// digests has those found so far, by URL, so that lines which share one cannot disagree.
	digests map[string]string
}

func (p pinner) pin(ctx context.Context, u manifest.Unpinned) (sum string, err error) {
	if p.digests[u.URL] == "" {
		if p.digests[u.URL], err = p.digest(ctx, u.Artifact); err != nil {
			return "", err
		}
	}
	file, err := filepath.EvalSymlinks(filepath.Join(p.dir, u.At.Path))
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	if text, err = u.Pin(text, p.digests[u.URL]); err != nil {
		return "", err
	}
	return p.digests[u.URL], statefile.Replace(file, text, 0o644)
}

func (p pinner) digest(ctx context.Context, a manifest.Artifact) (string, error) {
	if a.Token == nil {
		return artifact.Digest(ctx, a, "")
	}
	keys, err := p.keys()
	if err != nil {
		return "", fmt.Errorf("cannot decrypt %s: %w; give a key for it with --age-identity", a.Token.Source, err)
	}
	token, err := keys.Decrypt(a.Token.Ciphertext)
	if err != nil {
		return "", fmt.Errorf("cannot decrypt %s: %w", a.Token.Source, err)
	}
	return artifact.Digest(ctx, a, string(token))
}
