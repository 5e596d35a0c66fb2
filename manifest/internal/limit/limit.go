// Package limit caps the totals of a repository that can grow much faster than its files do, such as
// globs times units. The limits of a single file or value stand beside the code that reads it.
//
// Each cap is a plain count of things in the repository, so every machine reaches the same verdict. A cap may be
// raised but never lowered, nor count more than it did: an upgrade would then reject a commit that is running.
// docs/repository.md states them all.
package limit

import "steward/manifest/diag"

// Total names something that is counted over a whole repository.
type Total int

const (
	// YAMLValues counts the values of all YAML files, with aliases expanded.
	YAMLValues Total = iota
	// Lines counts the lines of unit files, and the settings again for each different
	// combination of a unit with drop-ins, presets or roles' overlays.
	Lines
	// Words counts the words of options and dependencies, and the drop-ins, for each unit and instance.
	Words
	// Bytes counts the size of those combinations and words.
	Bytes
	// Shipped counts the entries of Files= and Secrets=, and the paths that they take, for each unit and instance.
	Shipped
	// Comparisons counts the pairs that are compared, such as a glob and a unit's name.
	Comparisons
	// TemplateBytes counts the size of all templates.
	TemplateBytes
	// DryRunSteps counts the steps of all dry runs of templates.
	DryRunSteps
	// DryRunBytes counts the text that they make.
	DryRunBytes

	numTotals
)

var caps = [numTotals]struct {
	max        int
	what, hint string
}{
	YAMLValues:    {2_000_000, "YAML values, with aliases expanded", "use fewer aliases"},
	Lines:         {2_000_000, "lines of units, with drop-ins, presets and overlays applied", "shorten what many units share, or use templates"},
	Words:         {10_000_000, "words of options and dependencies in all instances", "use globs in place of lists, or fewer instances"},
	Bytes:         {320 << 20, "bytes of units and of their instances' options", "shorten what many units or instances share"},
	Shipped:       {2_000_000, "shipped files in all instances", "ship fewer files, or use fewer instances"},
	Comparisons:   {20_000_000, "pairs of globs, presets, overlays and units to compare", "use fewer globs and presets, or start each glob with a name"},
	TemplateBytes: {8 << 20, "bytes of templates", "let units share a template"},
	DryRunSteps:   {5_000_000, "steps in the dry runs of its templates", "use fewer or shorter loops"},
	DryRunBytes:   {1280 << 20, "bytes of text from the dry runs of its templates", "make the templates' output shorter"},
}

// Counter keeps the totals of one repository.
type Counter struct {
	problems *diag.Collector
	totals   [numTotals]int
	exceeded bool
}

// NewCounter returns a counter that reports to problems.
func NewCounter(problems *diag.Collector) *Counter { return &Counter{problems: problems} }

// Add counts n more of something, and reports whether reading may go on. It adds an error
// at the place where a cap is first passed, and returns false from then on.
func (c *Counter) Add(total Total, at diag.Position, n int) bool {
	if c.exceeded {
		return false
	}
	c.totals[total] += n
	if limit := &caps[total]; c.totals[total] > limit.max {
		c.problems.Errorf(at, limit.hint, "the repository has more than %d %s", limit.max, limit.what)
		c.exceeded = true
	}
	return !c.exceeded
}

// Exceeded reports whether a cap has been passed. What has been read is then incomplete.
func (c *Counter) Exceeded() bool { return c.exceeded }
