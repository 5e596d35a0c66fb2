package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"steward/examples"
)

const afterInit = `Next, in that folder:
  stewardd check              after each edit
  git init -b main && git add . && git commit -m "Start"
  git push URL main           to a repository that your hosts can read
Then on a host, set "repo: URL" in /etc/steward/stewardd.yaml and run:
  systemctl enable --now stewardd
`

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a small working repository",
		Long:  "Write a small repository that runs on any host: a global unit, three replicas and a timer.\nIt overwrites nothing.",
		Args:  arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := optional(args, ".")
			paths, err := freePaths(dir, examples.Starter())
			if err != nil {
				return err
			}
			if err := os.CopyFS(dir, examples.Starter()); err != nil {
				return fmt.Errorf("%w; give a folder that you can write to", err)
			}
			p := newPrinter(cmd.OutOrStdout())
			p.line(plain, "Wrote:")
			p.indented(paths)
			p.gap()
			if err := p.flush(); err != nil {
				return err
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), afterInit)
			return err
		},
	}
}

// freePaths lists where a tree's files would be in dir, and fails if something is in the way.
func freePaths(dir string, tree fs.FS) (paths []string, err error) {
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && info.IsDir() && entry.IsDir() {
			return nil
		}
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s already exists, so nothing was written; give init a new or empty folder", path)
		}
		if !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths, err
}
