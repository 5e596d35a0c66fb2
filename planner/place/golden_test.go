package place_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"steward/internal/transcript"
	"steward/internal/words"
	"steward/manifest"
	"steward/planner/place"
)

// TestGolden runs the scripts in testdata. A script is edits (see scene) and questions; the
// indented lines after a question are its answer, which -update rewrites.
func TestGolden(t *testing.T) { transcript.Golden(t, *update, play) }

func play(t *testing.T, script string) string {
	var out strings.Builder
	s := newScene()
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, " ") {
			continue
		}
		out.WriteString(line)
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		isEdit := s.edit(line)
		if isEdit {
			continue
		}
		in, err := s.input()
		if err != nil {
			t.Fatalf("%s%v", out.String(), err)
		}
		lines := answer(t, s, in, strings.Fields(line))
		if len(lines) == 0 {
			lines = []string{"nothing"}
		}
		for _, line := range lines {
			fmt.Fprintln(&out, "   ", line)
		}
	}
	return out.String()
}

func answer(t *testing.T, s *scene, in place.Input, question []string) (lines []string) {
	switch question[0] {
	case "plan": // and carry it out
		plan := place.Solve(in)
		if err := check(in, plan); err != nil {
			t.Errorf("%v\n%s", err, strings.Join(describe(in, plan), "\n"))
		}
		s.carryOut(plan)
		return describe(in, plan)
	case "why":
		e := place.Why(in, question[1])[0]
		lines = append(lines, fmt.Sprintf("on %v: %s", e.Machines, words.Sentence(e.Reason)))
		if len(e.Possible) > 0 {
			lines = append(lines, fmt.Sprint("possible: ", e.Possible))
		}
		for _, v := range e.RuledOut {
			lines = append(lines, fmt.Sprintf("not %v: %s", v.Machines, words.Sentence(v.Reason)))
		}
	case "refusals":
		globals := slices.DeleteFunc(slices.Clone(in.Units), func(u *manifest.Unit) bool { return !u.Global })
		for refused, reason := range place.Refusals(in, globals) {
			lines = append(lines, refused.Unit+": "+words.Sentence(reason))
		}
		slices.Sort(lines)
	case "rebalance": // and ask for its moves
		s.moves = place.Rebalance(in)
		for _, move := range s.moves {
			lines = append(lines, fmt.Sprintf("%s from %s to %s", move.Unit, move.From, move.To))
		}
	case "lint":
		for _, problem := range place.Lint(in.Units, in.Machines) {
			lines = append(lines, strings.Split(problem.String(), "\n")...)
		}
	default:
		t.Fatalf("unknown line %q", question)
	}
	return lines
}
