package manifest

import (
	"slices"
	"strconv"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

// option says how to read one key of [X-Steward].
type option struct {
	single bool // it takes one word, and the last assignment wins
	names  bool // its words are unit names
	line   bool // its value is not split into words
	late   bool // a global template's instance can be filled in on the machine
	read   func(d *draft, word string) error
}

var options = map[string]option{
	"Global": {single: true, read: func(d *draft, word string) (err error) {
		d.Global, err = parseBool("Global", word)
		d.notGlobal = !d.Global
		return err
	}},
	"TakeOver": {single: true, read: func(d *draft, word string) (err error) {
		d.TakeOver, err = parseBool("TakeOver", word)
		return err
	}},
	"State": {single: true, read: func(d *draft, word string) error {
		d.State = State(word)
		return diag.CheckChoice("State=", word, string(Launched), string(Loaded), string(Inactive))
	}},
	"Failover": {single: true, read: func(d *draft, word string) error {
		d.Failover = Failover(word)
		return diag.CheckChoice("Failover=", word, string(Immediate), string(Fenced), string(Manual))
	}},
	"MachineID": {single: true, read: func(d *draft, word string) error {
		d.MachineID = word
		return metadata.CheckMachineName(word)
	}},
	"Spread": {single: true, read: func(d *draft, word string) error {
		d.Spread = word
		return metadata.CheckKey(word)
	}},
	"Replicas":          {single: true, read: (*draft).readReplicas},
	"Instances":         {read: (*draft).readInstances},
	"Role":              {read: (*draft).readRoles},
	"Resources":         {read: (*draft).readResource},
	"Labels":            {read: (*draft).readLabel},
	"MachineMetadata":   {read: func(d *draft, word string) error { return addCondition(&d.MachineMetadata, word) }},
	"PlacementMetadata": {read: func(d *draft, word string) error { return addCondition(&d.PlacementMetadata, word) }},
	"MachineOf":         {names: true, read: func(d *draft, word string) error { return addPattern(&d.MachineOf, word) }},
	"MachineOfAll":      {names: true, read: func(d *draft, word string) error { return addPattern(&d.MachineOfAll, word) }},
	"Conflicts":         {names: true, read: func(d *draft, word string) error { return addPattern(&d.Conflicts, word) }},
	"Replaces":          {names: true, read: (*draft).readReplaces},

	"Files":          {late: true, read: (*draft).readFile},
	"Secrets":        {late: true, read: (*draft).readSecret},
	"Port":           {single: true, read: (*draft).readPort},
	"Discover":       {names: true, read: func(d *draft, word string) error { return addPattern(&d.content.Discover, word) }},
	"OnChange":       {single: true, read: (*draft).readOnChange},
	"MaxUnavailable": {single: true, read: (*draft).readBudget},
	"Rollback":       {single: true, read: (*draft).readRollback},
	"HealthCheck":    {single: true, line: true, late: true, read: (*draft).readHealthCheck},
	"HealthyAfter": {single: true, line: true, read: func(d *draft, text string) error {
		return readSpan(&d.content.Health.After, "HealthyAfter", text)
	}},
	"HealthDeadline": {single: true, line: true, read: func(d *draft, text string) error {
		return readSpan(&d.content.Health.Deadline, "HealthDeadline", text)
	}},
}

var (
	optionNames = strs.SortedKeys(options)
	fleetNames  = map[string]string{
		"X-ConditionMachineID": "MachineID", "X-ConditionMachineBootID": "MachineID", "X-ConditionMachineOf": "MachineOf",
		"X-ConditionMachineMetadata": "MachineMetadata", "X-Conflicts": "Conflicts",
	}
	trueWords  = strs.Set("true yes on 1 t")
	falseWords = strs.Set("false no off 0 f")
)

// optionName turns fleet's older spellings into today's.
func optionName(key string) string {
	if name, old := fleetNames[key]; old {
		return name
	}
	return key
}

func (d *draft) readOptions(r *diag.Collector, entries unitfile.Entries) {
	final := map[string]int{} // where each key's value begins
	for i, e := range entries {
		if first, set := final[e.Key]; set && e.Key == "MachineID" && e.Value != "" && entries[first].Value != "" &&
			entries[first].Path == e.Path && entries[first].Value != e.Value {
			// fleet takes the first, and systemd's habit is the last.
			r.Errorf(e.Position, "a unit is pinned to one machine; use Role= or MachineMetadata= for a choice", "MachineID= is also set on line %d", entries[first].Line)
		}
		if e.Value == "" || options[e.Key].single {
			final[e.Key] = i
		}
	}
	for i, e := range entries {
		into := d
		if i < final[e.Key] {
			into = &draft{Unit: &Unit{}, name: d.name} // replaced later, but still checked
		}
		into.readOption(r, e)
	}
	d.MachineMetadata, d.PlacementMetadata = d.MachineMetadata.Canonical(), d.PlacementMetadata.Canonical()
	d.Roles, d.instances = strs.SortedSet(d.Roles), strs.SortedSet(d.instances)
	d.content.Discover = strs.SortedSet(d.content.Discover)
}

func (d *draft) readOption(r *diag.Collector, e unitfile.Entry) {
	opt, known := options[e.Key]
	words, closed := unitfile.Words(e.Value)
	switch {
	case !known:
		hint := r.DidYouMean(strings.TrimPrefix(strings.TrimPrefix(e.Key, "X-"), "Condition"), optionNames, diag.OneOf(optionNames))
		if home := unitfile.SectionOf(e.Key); home != "" {
			hint = "it belongs in [" + home + "]"
		}
		r.Errorf(e.Position, hint, "unknown placement key %q", e.Key)
	case opt.line && e.Value != "":
		d.readWord(r, e, opt, e.Value)
	case !closed:
		r.Errorf(e.Position, "", "unclosed quote in %s=%s", e.Key, e.Value)
	case slices.ContainsFunc(words, unitfile.IsComment):
		r.Errorf(e.Position, "put the comment on a line of its own", "%s= is followed by a comment, which would be part of its value", e.Key)
	case opt.single && len(words) > 1:
		r.Errorf(e.Position, "", "%s= takes one value, not %q", e.Key, e.Value)
	default:
		for _, word := range words {
			d.readWord(r, e, opt, unitfile.Unquote(word))
		}
	}
}

func (d *draft) readWord(r *diag.Collector, e unitfile.Entry, opt option, raw string) {
	word, other := d.name.Expand(raw)
	switch {
	case other != "":
		r.Errorf(e.Position, "use %n, %N, %p or %i, or %% for a percent sign", "unknown specifier %q in %s=", other, e.Key)
	case !d.name.Templated && strings.Contains(strings.ReplaceAll(raw, "%%", ""), "%i") && !opt.names:
		r.Errorf(e.Position, "name the file "+d.name.WithInstance("")+" and give it instances", "%s= uses %%i, but the unit is no instance of a template", e.Key)
	case d.name.Instance == unknownInstance && strings.Contains(word, unknownInstance) && !opt.names && !opt.late && !isCount(e.Key):
		d.perInstance = &unitfile.Entry{Setting: e.Setting, Position: e.Position}
	default:
		d.reading = e.Position
		r.Check(e.Position, opt.read(d, word))
	}
}

func isTrueWord(word string) bool { return trueWords[strings.ToLower(word)] }

func parseBool(key, word string) (bool, error) {
	if !isTrueWord(word) && !falseWords[strings.ToLower(word)] {
		return false, diag.Errorf("write true or false", "invalid value %q of %s=", word, key)
	}
	return isTrueWord(word), nil
}

func (d *draft) readReplicas(word string) error {
	count, err := strconv.Atoi(word)
	if err != nil || count < 0 || count > maxReplicas {
		return diag.Errorf("write a whole number from 0 to "+strconv.Itoa(maxReplicas), "invalid value %q of Replicas=", word)
	}
	d.replicas = count
	return nil
}

func (d *draft) readInstances(word string) error {
	for _, instance := range strs.SplitList(word) {
		if !unitfile.HasNameCharacters(instance) {
			return diag.Errorf(`use letters, digits and any of ":_.-\"`, "invalid instance name %q", instance)
		}
		d.instances = append(d.instances, instance)
	}
	return nil
}

func (d *draft) readRoles(word string) error {
	roles := strs.SplitList(word)
	if len(roles) == 0 {
		return metadata.CheckRole(word)
	}
	d.Roles = append(d.Roles, roles...)
	return metadata.Check(metadata.RoleKey, word)
}

func (d *draft) readResource(word string) error {
	name, text, assigns := strings.Cut(word, "=")
	if !assigns {
		return diag.Errorf("write name=amount with no spaces, such as memory=512M", "invalid resource %q", word)
	}
	if err := metadata.CheckKey(name); err != nil {
		return err
	}
	amount, err := metadata.ParseAmount(name, text)
	if d.Resources == nil {
		d.Resources = metadata.Resources{}
	}
	d.Resources[name] = amount
	return err
}

func (d *draft) readLabel(word string) error {
	key, value, assigns := strings.Cut(word, "=")
	if _, rest, _ := strings.Cut(value, ","); !assigns || strings.Contains(rest, "=") {
		return diag.Errorf("write key=value, and separate labels with spaces", "invalid label %q", word)
	}
	if d.Labels == nil {
		d.Labels = map[string]string{}
	}
	d.Labels[key] = value
	return metadata.Check(key, value)
}

func (d *draft) readReplaces(word string) error {
	if unitfile.IsGlob(word) {
		return diag.Errorf("name the unit", "Replaces= takes no glob, but has %q", word)
	}
	return addPattern(&d.Replaces, word)
}

func addCondition(s *metadata.Selector, word string) error {
	c, err := metadata.ParseCondition(word)
	if err == nil {
		*s = append(*s, c)
	}
	return err
}

func addPattern(list *[]string, word string) error {
	err := unitfile.CheckPattern(withAnyInstance(word))
	if err == nil {
		*list = append(*list, word)
	}
	return err
}
