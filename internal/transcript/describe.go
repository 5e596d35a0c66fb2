package transcript

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/internal/words"
)

// mostListed is how many copies are described one by one.
const mostListed = 8

// If returns the text if the condition holds, and otherwise nothing, for [Join] to leave out.
func If(condition bool, text string) string {
	if !condition {
		return ""
	}
	return text
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

// Copies describes an assignment's copies, each by its unit, phase and commit, and its other states.
func Copies(copies []record.Copy) string {
	switch {
	case len(copies) == 0:
		return "no copies"
	case len(copies) > mostListed:
		return countPhases(copies)
	}
	var described []string
	for _, c := range copies {
		previous := ""
		if c.OnTrial() {
			previous = "on trial after " + c.Previous.Commit
		}
		states := Join(", ", If(c.Hash == "", "no hash"), previous, If(c.WasUnhealthy, "was unhealthy"), If(c.Restart != 0, "restart"),
			If(c.MovingFrom != "", "moving from "+c.MovingFrom), If(c.MovingTo != "" && c.Phase == record.Run, "to be succeeded"), If(c.Draining, "draining"), If(c.Stopped, "stopped"), If(c.Lingering, "lingering"),
			If(c.Phase == record.Run && c.ReplacesRunning && c.MovingFrom == "", "replacing"),
			If(c.Bound(), "bound"))
		described = append(described, Join(" ", c.Unit, string(c.Phase), c.Commit, If(states != "", "("+states+")")))
	}
	return strings.Join(described, "; ")
}

func countPhases(copies []record.Copy) string {
	counts := map[record.Phase]int{}
	for _, c := range copies {
		counts[c.Phase]++
	}
	var parts []string
	for _, phase := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d copies %s", counts[phase], phase))
	}
	return strings.Join(parts, "; ")
}

// Reason describes a reason on one line.
func Reason(r record.Reason) string { return strings.ReplaceAll(words.Sentence(r), "\n", " ") }

// Events describes events, one a line.
func Events(label string, events []record.Event) []string {
	var lines []string
	for _, e := range events {
		subjects := Join(" ", label, string(e.Kind), e.Unit, e.Machine, If(e.From != "", "from "+e.From+" to "+e.To), e.Commit)
		lines = append(lines, Join(": ", subjects, Reason(e.Reason)))
	}
	return lines
}
