package manifest

import (
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

// option says how to read one key of [X-Steward].
type option struct {
	form form
	// instance says what %i means in it while the instance is unknown.
	instance instanceUse
	// read gets each word with its quotes removed and its specifiers expanded.
	read func(b *unitBuilder, word string) error
}

// form is the syntax of an option's value. In each form, an empty assignment resets the option.
type form int

const (
	// wordList is any number of words, to which each assignment adds.
	wordList form = iota
	// oneWord is a single word, and the last assignment wins.
	oneWord
	// wholeLine is like oneWord, but the value is not split or unquoted.
	wholeLine
	// lineList is any number of lines, to which each assignment adds one. It is read as it is written, specifiers too.
	lineList
)

type instanceUse int

const (
	// instanceNeeded means that a word with %i can be read only for a known instance.
	instanceNeeded instanceUse = iota
	// instanceInName is for unit names, in which %i stays until relations are resolved. A plain unit may use it too.
	instanceInName
	// instanceOnMachine means that a global template's instance is filled in by [Repo.Render].
	instanceOnMachine
)

var options = map[string]option{
	// How many copies there are.
	"Global":    {form: oneWord, read: (*unitBuilder).readGlobal},
	"Replicas":  {form: oneWord, read: (*unitBuilder).readReplicas},
	"Instances": {read: (*unitBuilder).readInstances},
	"State":     {form: oneWord, read: (*unitBuilder).readState},

	// Where they run.
	"Role":              {read: (*unitBuilder).readRoles},
	"MachineID":         {form: oneWord, read: (*unitBuilder).readMachineID},
	"MachineMetadata":   {read: func(b *unitBuilder, word string) error { return addCondition(&b.MachineMetadata, word) }},
	"PlacementMetadata": {read: func(b *unitBuilder, word string) error { return addCondition(&b.PlacementMetadata, word) }},
	"MachineOf":         {instance: instanceInName, read: func(b *unitBuilder, word string) error { return addPattern(&b.MachineOf, word) }},
	"MachineOfAll":      {instance: instanceInName, read: func(b *unitBuilder, word string) error { return addPattern(&b.MachineOfAll, word) }},
	"Conflicts":         {instance: instanceInName, read: func(b *unitBuilder, word string) error { return addPattern(&b.Conflicts, word) }},
	"Replaces":          {instance: instanceInName, read: (*unitBuilder).readReplaces},
	"Resources":         {read: (*unitBuilder).readResource},
	"Spread":            {form: oneWord, read: (*unitBuilder).readSpread},
	"TakeOver":          {form: oneWord, read: (*unitBuilder).readTakeOver},
	"Labels":            {read: (*unitBuilder).readLabel},
	"Failover":          {form: oneWord, read: (*unitBuilder).readFailover},

	// What they get on their machine.
	"Files":    {instance: instanceOnMachine, read: (*unitBuilder).readFile},
	"Secrets":  {instance: instanceOnMachine, read: (*unitBuilder).readSecret},
	"Artifact": {form: lineList, read: (*unitBuilder).readArtifact},
	"Port":     {form: oneWord, read: (*unitBuilder).readPort},
	"Discover": {instance: instanceInName, read: func(b *unitBuilder, word string) error { return addPattern(&b.content.Discover, word) }},

	// How they are updated.
	"OnChange":       {form: oneWord, read: (*unitBuilder).readOnChange},
	"MaxUnavailable": {form: oneWord, read: (*unitBuilder).readMaxUnavailable},
	"Rollback":       {form: oneWord, read: (*unitBuilder).readRollback},
	"WaitFor":        {instance: instanceInName, read: (*unitBuilder).readWaitFor},
	"Promote":        {form: oneWord, read: (*unitBuilder).readPromote},
	"RunOnce":        {form: oneWord, read: (*unitBuilder).readRunOnce},
	"HealthCheck":    {form: wholeLine, instance: instanceOnMachine, read: (*unitBuilder).readHealthCheck},
	"HealthyAfter":   {form: wholeLine, read: (*unitBuilder).readHealthyAfter},
	"HealthDeadline": {form: wholeLine, read: (*unitBuilder).readHealthDeadline},
}

var optionNames = strs.SortedKeys(options)

func isOption(key string) bool {
	_, known := options[key]
	return known
}

// OptionNames lists the keys of [X-Steward] that this release understands, sorted.
func OptionNames() []string { return slices.Clone(optionNames) }

// readOptions reads into a builder the entries of [X-Steward], whose keys have today's names.
func (l *loader) readOptions(b *unitBuilder, entries unitfile.Entries) {
	c := l.Collector
	// This is the index of each key's first entry that no later one replaces.
	firstInForce := map[string]int{}
	for i, e := range entries {
		l.optionsUsed[e.Key] = true
		if earlier, set := firstInForce[e.Key]; set && e.Key == "MachineID" {
			checkSecondMachineID(c, entries[earlier], e)
		}
		if e.Key == "Artifact" {
			l.noteUnpinned(e)
		}
		if form := options[e.Key].form; e.Value == "" || form != wordList && form != lineList {
			firstInForce[e.Key] = i
		}
	}
	for i, e := range entries {
		into := b
		if i < firstInForce[e.Key] {
			into = &unitBuilder{Unit: &Unit{}, name: b.name} // It has no effect, but is still checked.
		}
		into.readOption(c, e)
		if e.Key == "Files" {
			l.noteFilesSyntax(into.files)
		}
	}
	b.MachineMetadata = b.MachineMetadata.Canonical()
	b.PlacementMetadata = b.PlacementMetadata.Canonical()
	b.Roles = strs.SortedSet(b.Roles)
	b.instances = strs.SortedSet(b.instances)
	b.content.Discover = strs.SortedSet(b.content.Discover)
}

// checkSecondMachineID refuses two values in one file, since fleet takes the first and systemd's habit is the last.
func checkSecondMachineID(c *diag.Collector, first, second unitfile.Entry) {
	if first.Value != "" && second.Value != "" && first.Path == second.Path && first.Value != second.Value {
		c.Errorf(second.Position, "a unit is pinned to one machine; use Role= or MachineMetadata= for a choice", "MachineID= is also set on line %d", first.Line)
	}
}

func (b *unitBuilder) readOption(c *diag.Collector, e unitfile.Entry) {
	opt, known := options[e.Key]
	words, closed := unitfile.Words(e.Value)
	switch {
	case !known:
		c.Errorf(e.Position, hintForUnknownOption(c, e.Key), "unknown placement key %q", e.Key)
	case opt.form == wholeLine && e.Value != "":
		b.readWord(c, e, opt, e.Value)
	case !closed:
		c.Errorf(e.Position, "", "unclosed quote in %s=%s", e.Key, e.Value)
	case opt.form == lineList && e.Value != "":
		b.optionAt = e.Position
		c.Check(e.Position, opt.read(b, e.Value))
	case slices.ContainsFunc(words, unitfile.IsComment):
		c.Errorf(e.Position, "put the comment on a line of its own", "%s= is followed by a comment, which would be part of its value", e.Key)
	case opt.form == oneWord && len(words) > 1:
		c.Errorf(e.Position, "", "%s= takes one value, not %q", e.Key, e.Value)
	default:
		for _, word := range words {
			b.readWord(c, e, opt, unitfile.Unquote(word))
		}
	}
}

func hintForUnknownOption(c *diag.Collector, key string) string {
	if section := unitfile.SectionOf(key); section != "" {
		return "it belongs in [" + section + "]"
	}
	withoutFleetPrefix := strings.TrimPrefix(strings.TrimPrefix(key, "X-"), "Condition")
	return c.DidYouMean(withoutFleetPrefix, optionNames, diag.OneOf(optionNames))
}

func (b *unitBuilder) readWord(c *diag.Collector, e unitfile.Entry, opt option, raw string) {
	word, unknown := b.name.Expand(raw)
	switch {
	case unknown != "":
		c.Errorf(e.Position, "use %n, %N, %p or %i, or %% for a percent sign", "unknown specifier %q in %s=", unknown, e.Key)
	case !b.name.Templated && opt.instance != instanceInName && strings.Contains(strings.ReplaceAll(raw, "%%", ""), "%i"):
		c.Errorf(e.Position, "name the file "+b.name.WithInstance("")+" and give it instances", "%s= uses %%i, but the unit is no instance of a template", e.Key)
	case b.isTemplate() && opt.instance == instanceNeeded && !isCountOption(e.Key) && strings.Contains(word, unknownInstance):
		b.needsInstance = new(e)
	default:
		b.optionAt = e.Position
		c.Check(e.Position, opt.read(b, word))
	}
}
