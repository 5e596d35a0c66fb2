package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"steward/internal/view"
	"steward/manifest/diag"
)

// format is the value of --format.
type format struct {
	value   string
	allowed []string
}

func formatFlag(cmd *cobra.Command, more ...string) *format {
	f := &format{value: "text", allowed: append([]string{"text", "json"}, more...)}
	cmd.Flags().Var(f, "format", "how to print: "+strings.Join(f.allowed, ", "))
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(f.allowed, cobra.ShellCompDirectiveNoFileComp))
	return f
}

func (f *format) String() string { return f.value }
func (f *format) Type() string   { return "format" }

func (f *format) Set(value string) error {
	if !slices.Contains(f.allowed, value) {
		return fmt.Errorf("use one of %s", strings.Join(f.allowed, ", "))
	}
	f.value = value
	return nil
}

// show prints a value as JSON, or through text.
func show[T any](cmd *cobra.Command, f *format, value T, text func(*printer, T)) error {
	if f.value == "json" {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	}
	p := newPrinter(cmd.OutOrStdout())
	text(p, value)
	return p.flush()
}

// tone is how a piece of text is shown: as one of the view's, or plain or strong.
type tone = view.Tone

const (
	good, warning, bad      = view.Good, view.Warning, view.Bad
	plain, strong      tone = "", "strong"
)

var ansiCodes = map[tone]string{good: "32", warning: "33", bad: "31", strong: "1"}

// cell is text with its tone.
type cell struct {
	text string
	tone tone
}

func cells(texts ...string) []cell {
	row := make([]cell, len(texts))
	for i, text := range texts {
		row[i].text = text
	}
	return row
}

// printer writes for people. Whatever it is given stays text: a commit's subject cannot steer the terminal.
type printer struct {
	out    io.Writer
	colour bool
	text   strings.Builder
}

func newPrinter(out io.Writer) *printer {
	return &printer{out: out, colour: isTerminal(out) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = diag.Printable(line)
	}
	return strings.Join(lines, "\n")
}

func (p *printer) paint(t tone, text string) {
	if p.colour && t != plain {
		text = "\x1b[" + ansiCodes[t] + "m" + text + "\x1b[0m"
	}
	p.text.WriteString(text)
}

func (p *printer) line(t tone, format string, args ...any) {
	p.paint(t, printableLines(fmt.Sprintf(format, args...)))
	p.text.WriteByte('\n')
}

// indented prints messages, which may have several lines, under a heading.
func (p *printer) indented(messages []string) {
	for _, message := range messages {
		p.line(plain, "  %s", strings.ReplaceAll(message, "\n", "\n  "))
	}
}

func (p *printer) notice(n view.Notice) {
	p.gap()
	p.line(n.Verdict.Tone(), "%s", n.Reason)
	p.indented(n.Sentences)
}

// gap separates what follows from what has been printed, if anything has.
func (p *printer) gap() {
	if p.text.Len() > 0 {
		p.text.WriteByte('\n')
	}
}

// table prints aligned columns, or nothing without rows. text/tabwriter would count the colour codes as width.
func (p *printer) table(headings []string, rows [][]cell) {
	if len(rows) == 0 {
		return
	}
	p.gap()
	rows = append([][]cell{cells(headings...)}, rows...)
	widths := make([]int, len(headings))
	for _, row := range rows {
		for i := range row {
			row[i].text = diag.Printable(strings.ReplaceAll(row[i].text, "\n", " "))
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i].text))
		}
	}
	for _, row := range rows {
		pad := 0
		for i, c := range row {
			if c.text != "" {
				p.text.WriteString(strings.Repeat(" ", pad))
				p.paint(c.tone, c.text)
				pad = 0
			}
			pad += widths[i] - utf8.RuneCountInString(c.text) + 2
		}
		p.text.WriteByte('\n')
	}
}

func (p *printer) flush() error {
	_, err := io.WriteString(p.out, p.text.String())
	p.text.Reset()
	return err
}

// count gives "1 machine" or "3 machines".
func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// tally gives "7 running, 1 failed".
func tally[T any](items []T, kind func(T) string) string {
	var parts []string
	for _, c := range view.Tally(items, kind) {
		parts = append(parts, fmt.Sprintf("%d %s", c.N, c.Kind))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
