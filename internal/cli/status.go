package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
	"steward/manifest/metadata"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show what runs where, and what is wrong", Args: arguments(0, 0)}
	daemon := remoteFlag(cmd)
	format := formatFlag(cmd)
	var f filter
	cmd.Flags().StringVar(&f.unit, "unit", "", "show only the units that match this `glob`")
	cmd.Flags().StringVar(&f.machine, "machine", "", "show only the machines that match this `glob`")
	cmd.Flags().BoolVar(&f.all, "all", false, "list everything, however long")
	_ = cmd.RegisterFlagCompletionFunc("unit", daemon.completeUnit)
	_ = cmd.RegisterFlagCompletionFunc("machine", daemon.completeMachine)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		status, err := get[view.Status](cmd, daemon, "/v1/status")
		if err != nil {
			return err
		}
		whole := status
		return show(cmd, format, f.apply(status), func(p *printer, s view.Status) {
			printSummary(p, whole)
			printDetails(p, s, f)
		})
	}
	return cmd
}

func printStale(p *printer, why string) {
	if why != "" {
		p.line(bad, "%s", words.Sentence(record.Reason{Code: record.StaleView, Value: why}))
	}
}

func printSummary(p *printer, s view.Status) {
	if s.Verdict != "" { // A stewardd that has not been restarted since an upgrade may give none.
		p.line(s.Verdict.Tone(), "verdict   %s", s.Verdict.Headline())
	}
	printCommit(p, s)
	if s.Stale == "" {
		leader := "no leader"
		if s.Leader != "" {
			leader = s.Leader + " leads"
		}
		p.line(plain, "machines  %s; %s", tally(s.Machines, func(m view.Machine) string { return string(m.Presence) }), leader)
	}
	units := tally(s.Units, view.Copy.Label)
	if len(s.Unplaced) > 0 {
		units += fmt.Sprintf("; %d unplaced", len(s.Unplaced))
	}
	p.line(plain, "units     %s", units)

	for _, n := range s.Notices {
		p.notice(n)
	}
	rolling := slices.DeleteFunc(slices.Clone(s.Rollouts), func(r view.Rollout) bool { return r.Failure != nil })
	rolling, _ = limit(filter{}, rolling)
	if len(rolling) > 0 {
		p.gap()
	}
	for _, r := range rolling {
		p.line(warning, "%s", r.Reason)
	}
}

func printCommit(p *printer, s view.Status) {
	name := strings.TrimSpace(words.Short(s.Commit) + " " + s.Subject)
	switch {
	case s.Commit == "":
		p.line(warning, "commit    none accepted yet")
	case s.Stale != "":
		p.line(plain, "commit    %s", name)
	case s.Converged:
		p.line(good, "commit    %s (converged)", name)
	default:
		p.line(warning, "commit    %s (not converged)", name)
	}
}

// printDetails puts what is wrong first. What is well is listed only while that is short.
func printDetails(p *printer, s view.Status, f filter) {
	var wrong, well []view.Copy
	for _, c := range s.Units {
		if c.Settled && c.Reason == "" {
			well = append(well, c)
		} else {
			wrong = append(wrong, c)
		}
	}
	hidden := 0
	if len(well) > screenful && !f.all && !f.narrowed() {
		hidden = len(well)
		well = nil
	}
	list := func(headings []string, rows [][]cell) {
		shown, more := limit(f, rows)
		p.table(headings, shown)
		hidden += more
	}
	list([]string{"MACHINE", "PROBLEM"}, problemRows(s.Machines))
	list([]string{"UNPLACED", "REASON"}, unplacedRows(s.Unplaced))
	list(copyTable(append(wrong, well...)))
	list([]string{"MACHINE", "RUNTIME OVERRIDE", "WITHOUT IT", "EXPIRES"}, overrideRows(s.Machines))
	if hidden > 0 {
		p.gap()
		p.line(plain, "%s not shown; see them with --all, --unit GLOB or --machine GLOB", count(hidden, "row", "rows"))
	}
}

func problemRows(machines []view.Machine) (rows [][]cell) {
	for _, m := range machines {
		if !m.Alive {
			rows = append(rows, []cell{{text: m.Name}, {string(m.Presence), m.Presence.Tone()}})
		}
		for _, problem := range m.Sentences {
			rows = append(rows, []cell{{text: m.Name}, {problem, warning}})
		}
	}
	return rows
}

func unplacedRows(unplaced []view.UnitNote) (rows [][]cell) {
	for _, u := range unplaced {
		rows = append(rows, []cell{{u.Unit, bad}, {text: u.Reason}})
	}
	return rows
}

// copyTable leaves out the ages and restarts if no copy has any, as on machines of the first release.
func copyTable(copies []view.Copy) (headings []string, rows [][]cell) {
	const runsColumn = 4
	headings = []string{"UNIT", "MACHINE", "STATE", "SYSTEMD", "COMMIT", ""}
	hasRuns := slices.ContainsFunc(copies, func(c view.Copy) bool { return !c.Started.IsZero() })
	if hasRuns {
		headings = slices.Insert(headings, runsColumn, "AGE", "RESTARTS")
	}
	for _, c := range copies {
		row := cells(c.Unit, c.Machine, c.Label(), c.Active+"/"+c.Sub, words.Short(c.Commit), c.Reason)
		row[2].tone = c.Tone()
		if hasRuns {
			row = slices.Insert(row, runsColumn, runCells(c)...)
		}
		rows = append(rows, row)
	}
	return headings, rows
}

func runCells(c view.Copy) []cell {
	age, restarts := "-", "-"
	if c.Age != nil {
		age = words.Age(time.Duration(*c.Age) * time.Second)
	}
	if !c.Started.IsZero() {
		restarts = strconv.Itoa(c.Restarts)
	}
	return cells(age, restarts)
}

func overrideRows(machines []view.Machine) (rows [][]cell) {
	for _, m := range machines {
		for _, o := range m.Overrides {
			below := metadata.Source{Hidden: true}
			if len(o.Shadows) > 0 {
				below = o.Shadows[0]
			}
			rows = append(rows, cells(m.Name, o.Key+"="+shown(o.Source), shown(below), expiry(o)))
		}
	}
	return rows
}
