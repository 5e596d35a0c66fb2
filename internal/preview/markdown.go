package preview

import (
	"fmt"
	"strings"

	"steward/manifest/diag"
)

// maxComment keeps the text under the 65,536 characters that a GitHub comment may have.
const maxComment = 60_000

// Markdown words the preview for a pull request. All that comes from the repository stands in code
// spans or blocks, where it can be no link, image, mention or HTML.
func (p Preview) Markdown() string {
	var out comment
	out.add(fmt.Sprintf("### steward plan\n\n**%s**\n", p.Summary()))
	if p.Hold != "" {
		out.list("This commit would be held", []string{code(p.Hold)})
	}
	var assumed, unplaced, notes, warnings []string
	for _, a := range p.Assumptions {
		assumed = append(assumed, code(a))
	}
	for _, u := range p.Unplaced {
		unplaced = append(unplaced, code(u.Unit)+": "+code(u.Reason))
	}
	for _, n := range p.Notes {
		notes = append(notes, code(n.Unit)+": "+code(n.Reason))
	}
	for _, w := range p.Warnings {
		warnings = append(warnings, code(w.Position.String())+": "+code(w.NamedMessage()))
	}
	out.list("Assumed", assumed)
	out.list("Unplaced", unplaced)
	out.list("Notes", notes)
	out.list("Warnings", warnings)
	var units []string
	for _, u := range p.ShownUnits() {
		units = append(units, strings.TrimSpace(fmt.Sprintf("**%s** %s %s", u.Edit, code(u.Unit), code(u.Detail)))+block(u.Diff))
	}
	out.list("Units", units)
	var order []string
	for _, s := range p.Order {
		order = append(order, strings.TrimSpace(fmt.Sprintf("**%d** %s %s", s.Step, code(s.Unit), code(s.Detail()))))
	}
	out.list("Order", order)
	for machine, changes := range p.ByMachine() {
		items := make([]string, len(changes))
		for i, c := range changes {
			items[i] = strings.TrimSpace(fmt.Sprintf("**%s** %s %s", c.Action, code(c.Unit), code(c.Detail()))) + block(c.Diff)
		}
		out.list(code(machine), items)
	}
	if out.dropped > 0 {
		fmt.Fprintf(&out.text, "\n%d more entries do not fit in a comment; `stewardd plan` prints them all.\n", out.dropped)
	}
	return out.text.String()
}

type comment struct {
	text    strings.Builder
	dropped int
}

func (c *comment) add(text string) {
	if c.dropped > 0 || c.text.Len()+len(text) > maxComment {
		c.dropped++
		return
	}
	c.text.WriteString(text)
}

func (c *comment) list(heading string, items []string) {
	for i, item := range items {
		item = "- " + item + "\n"
		if i == 0 {
			item = "\n#### " + heading + "\n\n" + item
		}
		c.add(item)
	}
}

// ticks is a run of at least n backticks that text does not hold.
func ticks(text string, n int) string {
	run := 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		n = max(n, run+1)
	}
	return strings.Repeat("`", n)
}

func code(text string) string {
	if text == "" {
		return ""
	}
	text = diag.Printable(text)
	mark := ticks(text, 1)
	if len(mark) > 1 {
		text = " " + text + " "
	}
	return mark + text + mark
}

// block is a diff, indented to stay inside its list item.
func block(diff string) string {
	if diff == "" {
		return ""
	}
	fence := ticks(diff, 3)
	text := "\n  " + fence + "diff"
	for line := range strings.SplitSeq(diff, "\n") {
		text += "\n  " + diag.Printable(line)
	}
	return text + "\n  " + fence
}
