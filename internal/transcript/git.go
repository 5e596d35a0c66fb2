package transcript

import (
	"fmt"
	"regexp"
	"strings"
	"testing/fstest"

	"steward/internal/commits"
	"steward/internal/record"
	"steward/manifest"
)

// Future stands for a unit option that only a later release understands.
const Future record.Feature = "Future="

// padding matches the end of a commit's ID, whole or abbreviated, which output leaves out.
var padding = regexp.MustCompile(`\b(c\d+)_+`)

// CommitID gives a commit's name, such as c1, the length of a real ID, so that records have their real size.
func CommitID(name string) string { return name + strings.Repeat("_", 40-len(name)) }

// Git is a work tree and its commits, which are named c1, c2 and so on.
type Git struct {
	files fstest.MapFS
	// Commits is keyed by ID.
	Commits map[string]*commits.Commit
	Tip     *commits.Commit
}

// NewGit returns a repository with no units and no commits.
func NewGit() *Git {
	return &Git{files: fstest.MapFS{"steward.yaml": {}}, Commits: map[string]*commits.Commit{}}
}

// Do carries out the commands that edit the work tree, and reports false for any other.
//
//	unit NAME [LINE...]     writes a service, with the lines under [X-Steward]
//	file PATH [WORD...]     writes a file of one line
//	remove NAME...          removes units
func (g *Git) Do(command string, args []string) bool {
	switch command {
	case "unit":
		text := "[Service]\nExecStart=/bin/true\n[X-Steward]\n" + strings.Join(args[1:], "\n") + "\n"
		g.files["units/"+args[0]] = &fstest.MapFile{Data: []byte(text)}
	case "file":
		g.files[args[0]] = &fstest.MapFile{Data: []byte(strings.Join(args[1:], " ") + "\n")}
	case "remove":
		for _, name := range args {
			delete(g.files, "units/"+name)
		}
	default:
		return false
	}
	return true
}

// Commit makes the work tree the new tip.
func (g *Git) Commit() *commits.Commit {
	repo, problems := manifest.Load(g.files, "")
	g.Tip = commits.Of(CommitID(fmt.Sprint("c", len(g.Commits)+1)), repo, problems)
	g.Commits[g.Tip.ID] = g.Tip
	return g.Tip
}
