package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"steward/internal/api"
	"steward/internal/history"
	"steward/internal/record"
	"steward/internal/words"
)

func historyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "history", Short: "List the commits, with what each changed and what became of it", Args: arguments(0, 0)}
	daemon := remoteFlag(cmd)
	format := formatFlag(cmd)
	latest := cmd.Flags().UintP("latest", "n", 20, "show only so many `pushes`, or all with 0")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		h, err := get[api.History](cmd, daemon, "/v1/history")
		if err != nil {
			return err
		}
		hidden := 0
		if n := int(*latest); n > 0 && len(h.Commits) > n {
			h.Commits, hidden = h.Commits[:n], len(h.Commits)-n
		}
		return show(cmd, format, h, func(p *printer, h api.History) {
			printHistory(p, h)
			if hidden > 0 {
				p.gap()
				p.line(plain, "%s not shown; see them with -n 0", count(hidden, "earlier push", "earlier pushes"))
			}
		})
	}
	return cmd
}

func printHistory(p *printer, h api.History) {
	if len(h.Commits) == 0 {
		p.line(plain, "no commit has been fetched yet; `stewardd status` says why")
	}
	for _, e := range h.Commits {
		p.gap()
		p.line(e.Tone(), "%s  %s  %s", words.Short(e.Commit), e.At.Local().Format(time.DateTime), e.Result())
		p.indented(commitLines(e))
		p.indented(editLines(e))
		p.indented(e.Sentences)
	}
}

// commitLines has a line for each commit of a push. They have their IDs only if there are several.
func commitLines(e history.Entry) []string {
	var lines []string
	for _, c := range append([]record.CommitNote{e.CommitNote}, e.Earlier...) {
		line := c.Subject
		if c.Author != "" {
			line += " (" + c.Author + ")"
		}
		if len(e.Earlier) > 0 {
			line = words.Short(c.Commit) + " " + line
		}
		if line != "" {
			lines = append(lines, line)
		}
	}
	if e.MoreEarlier > 0 {
		lines = append(lines, "and "+count(e.MoreEarlier, "earlier commit", "earlier commits"))
	}
	return lines
}

func editLines(e history.Entry) []string {
	var lines []string
	for _, group := range e.EditGroups() {
		lines = append(lines, group.Verb+" "+strings.Join(group.Names, ", "))
	}
	if e.MoreEdits > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", e.MoreEdits))
	}
	return lines
}
