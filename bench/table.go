package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A subject is what starts the units.
type subject string

const (
	steward subject = "steward"
	floor   subject = "Floor"
	nomad   subject = "Nomad"
)

type key struct {
	who  subject
	what string
}

type results map[key][]float64

type table struct {
	title  string
	rows   []row
	method string
}

type row struct {
	what   string
	scale  scale
	target target
	fleet  string // a stated baseline
}

// A target is the most that steward's median may be: a figure or, with a peer,
// a multiple of the peer's median. The zero target is none.
type target struct {
	most float64
	of   subject
}

// judge words the target and says whether it is met.
func (r row) judge(res results) (goal, met string) {
	if r.target.most == 0 {
		return "", ""
	}
	limit, goal := r.target.most, r.scale.show(r.target.most)
	if r.target.of != "" {
		limit *= median(res[key{r.target.of, r.what}])
		goal = times.show(r.target.most) + " " + string(r.target.of)
	}
	switch got := median(res[key{steward, r.what}]); {
	case math.IsNaN(got + limit):
		return goal, "not measured"
	case got <= limit:
		return goal, "yes"
	}
	return goal, "**no**"
}

func (r row) cells(res results) []string {
	own, floors, nomads := res[key{steward, r.what}], res[key{floor, r.what}], res[key{nomad, r.what}]
	goal, met := r.judge(res)
	return []string{
		r.what, r.scale.summary(own), r.scale.summary(floors), r.scale.summary(nomads), r.fleet,
		times.show(median(own) / median(floors)), times.show(median(own) / median(nomads)), goal, met,
	}
}

// markdown leaves out the columns that are empty.
func (t table) markdown(res results) string {
	header := []string{"Measure", "steward", "Floor", "Nomad", "fleet 1.0 (stated)", "To floor", "To Nomad", "Target", "Met"}
	lines := [][]string{header, slices.Repeat([]string{"---"}, len(header))}
	for _, r := range t.rows {
		lines = append(lines, r.cells(res))
	}
	var out strings.Builder
	fmt.Fprintf(&out, "## %s\n\n", t.title)
	for _, line := range lines {
		for i, cell := range line {
			if slices.ContainsFunc(lines[2:], func(cells []string) bool { return cells[i] != "" }) {
				fmt.Fprintf(&out, "| %s ", cell)
			}
		}
		out.WriteString("|\n")
	}
	fmt.Fprintf(&out, "\n%s\n", t.method)
	return out.String()
}
