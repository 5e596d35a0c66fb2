package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"steward/internal/commits"
	"steward/internal/view"
	"steward/manifest"
	"steward/planner"
)

// screenful is how many rows a list shows before it leaves the rest to --all and the filters.
const screenful = 40

// filter narrows a listing.
type filter struct {
	unit, machine string
	all           bool
}

func (f filter) narrowed() bool { return f.unit != "" || f.machine != "" }

// matches takes an empty pattern for any name, and a unit's name with or without its suffix.
func matches(pattern, name string) bool {
	return pattern == "" || manifest.Match(pattern, name) || manifest.Match(pattern+".*", name) && strings.Contains(name, ".")
}

// limit cuts a list to a screenful, and says how many it left out.
func limit[T any](f filter, rows []T) (shown []T, more int) {
	if f.all || len(rows) <= screenful {
		return rows, 0
	}
	return rows[:screenful], len(rows) - screenful
}

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show what runs where, and what is wrong", Args: arguments(0, 0)}
	daemon, format := remoteFlag(cmd), formatFlag(cmd)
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

func (f filter) apply(s view.Status) view.Status {
	s.Machines = slices.DeleteFunc(slices.Clone(s.Machines), func(m view.Machine) bool { return !matches(f.machine, m.Name) })
	s.Units = slices.DeleteFunc(slices.Clone(s.Units), func(c view.Copy) bool { return !matches(f.machine, c.Machine) || !matches(f.unit, c.Unit) })
	s.Unplaced = slices.DeleteFunc(slices.Clone(s.Unplaced), func(u planner.Reason) bool { return f.machine != "" || !matches(f.unit, u.Unit) })
	return s
}

func printStale(p *printer, why string) {
	if why != "" {
		p.line(bad, "%s", view.StaleText(why))
	}
}

func printSummary(p *printer, s view.Status) {
	name := strings.TrimSpace(commits.Short(s.Commit) + " " + s.Subject)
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
	if s.Stale == "" {
		leader := "no leader"
		if s.Leader != "" {
			leader = s.Leader + " leads"
		}
		p.line(plain, "machines  %s; %s", tally(s.Machines, func(m view.Machine) string { return string(m.Presence) }), leader)
	}
	units := tally(s.Units, view.Copy.Condition)
	if len(s.Unplaced) > 0 {
		units += fmt.Sprintf("; %d unplaced", len(s.Unplaced))
	}
	p.line(plain, "units     %s", units)

	for _, n := range s.Notices() {
		p.notice(n)
	}
	rolling := slices.DeleteFunc(slices.Clone(s.Rollouts), func(r view.Rollout) bool { return r.Failure != nil })
	if rolling, _ = limit(filter{}, rolling); len(rolling) > 0 {
		p.gap()
	}
	for _, r := range rolling {
		p.line(warning, "%s", r)
	}
}

// tally gives "7 running, 1 failed".
func tally[T any](items []T, kind func(T) string) string {
	var parts []string
	for _, c := range view.Tally(items, kind) {
		parts = append(parts, fmt.Sprintf("%d %s", c.N, c.Kind))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

// printDetails puts what is wrong first. What is well is listed only while that is short.
func printDetails(p *printer, s view.Status, f filter) {
	var troubled, unplaced, overrides [][]cell
	for _, m := range s.Machines {
		if !m.Alive {
			troubled = append(troubled, []cell{{text: m.Name}, {string(m.Presence), m.Presence.Tone()}})
		}
		for _, problem := range m.Problems {
			troubled = append(troubled, []cell{{text: m.Name}, {problem, warning}})
		}
		for _, o := range m.Overrides {
			overrides = append(overrides, overrideRow(m.Name, o))
		}
	}
	for _, u := range s.Unplaced {
		unplaced = append(unplaced, []cell{{u.Unit, bad}, {text: u.Reason}})
	}
	var wrong, well []view.Copy
	for _, c := range s.Units {
		if c.Settled && c.Reason == "" {
			well = append(well, c)
		} else {
			wrong = append(wrong, c)
		}
	}
	hidden := 0
	list := func(headings []string, rows [][]cell) {
		shown, more := limit(f, rows)
		p.table(headings, shown)
		hidden += more
	}
	list([]string{"MACHINE", "PROBLEM"}, troubled)
	list([]string{"UNPLACED", "REASON"}, unplaced)
	if len(well) > screenful && !f.all && !f.narrowed() {
		well, hidden = nil, hidden+len(well)
	}
	list(copyHeadings, copyRows(append(wrong, well...)))
	list([]string{"MACHINE", "RUNTIME OVERRIDE", "WITHOUT IT", "EXPIRES"}, overrides)
	if hidden > 0 {
		p.gap()
		p.line(plain, "%s not shown; see them with --all, --unit GLOB or --machine GLOB", count(hidden, "row", "rows"))
	}
}

var copyHeadings = []string{"UNIT", "MACHINE", "STATE", "SYSTEMD", "COMMIT", ""}

func copyRows(copies []view.Copy) [][]cell {
	rows := make([][]cell, len(copies))
	for i, c := range copies {
		rows[i] = cells(c.Unit, c.Machine, c.Condition(), c.Active+"/"+c.Sub, commits.Short(c.Commit), c.Reason)
		rows[i][2].tone = c.Tone()
	}
	return rows
}
