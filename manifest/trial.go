package manifest

import (
	"regexp"
	"strconv"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/metadata"
)

// trial is a template as one unit file uses it. The first instance stands for the others.
type trial struct {
	*script
	*source
}

func (l *loader) parseTemplate(path string, data []byte) *script {
	if !l.spend(diag.Position{Path: path}, 100+3*len(data)) {
		return nil
	}
	s, problem := parseScript(path, data)
	if problem != nil {
		l.Add(*problem)
		return nil
	}
	return s
}

// checkTemplates runs each of the unit's templates, so that a mistake shows before it reaches a machine.
func (l *loader) checkTemplates(d *draft) {
	discovers := false
	for _, file := range d.files {
		s := file.script
		if s == nil {
			continue
		}
		if discovers = discovers || s.discovers(); l.tried[trial{s, d.source}] {
			continue
		}
		l.tried[trial{s, d.source}] = true
		if s.uses["Port"] && d.content.Port == 0 {
			l.Warnf(file.Position, "set Port=", "%s uses .Port, which is 0 for this unit", file.source)
		}
		if s.uses["Addresses"] && d.content.Discover == nil {
			l.Warnf(file.Position, "set Discover=", "%s uses .Addresses, which is empty for this unit", file.source)
		}
		l.try(d, s)
	}
	if d.content.Discover != nil && !discovers && !l.HasErrors() {
		l.Warnf(d.Position("Discover"), "ship a .tmpl file that uses .Addresses", "Discover= has no effect, since no template of the unit lists addresses")
	}
}

var missingKey = regexp.MustCompile(`map has no entry for key "(.*)"$`)

// try runs a template with some addresses and with none.
func (l *loader) try(d *draft, s *script) {
	c := d.content
	around := Surroundings{Machine: metadata.SampleFacts()["hostname"], Metadata: metadata.SampleFacts(), Port: c.Port, Addresses: map[string][]Address{}}
	if c.Name = d.Name; d.name.Instance == unknownInstance {
		c = c.renamed(d.NameOn(around.Machine), around.Machine)
	}
	for _, pattern := range c.Discover {
		for i := 1; i <= 2; i++ {
			n := strconv.Itoa(i)
			around.Addresses[pattern] = append(around.Addresses[pattern], Address{strings.ReplaceAll(pattern, "*", n), "machine-" + n, "192.0.2." + n, 8080})
		}
	}
	problem := l.tryWith(&c, s, around)
	if around.Addresses = nil; problem == nil && c.Discover != nil {
		if problem = l.tryWith(&c, s, around); problem != nil {
			problem.Message, problem.Hint = "with no addresses: "+problem.Message, "the list is empty until a copy is healthy; test it with if, or use range"
		}
	}
	if problem != nil {
		l.Add(*problem)
	}
}

// tryWith supplies each metadata key that the template asks for, since a host may do the same.
func (l *loader) tryWith(c *Content, s *script, around Surroundings) *diag.Problem {
	for len(around.Metadata) < maxMetadataKeys {
		e := newExpansion(c.Name, c.Discover, around)
		if l.work > maxWork {
			break
		}
		_, problem := e.run(s)
		if l.spend(diag.Position{Path: s.path}, 200+50*len(c.Discover)+4*e.steps+e.made/64); problem == nil {
			break
		}
		match := missingKey.FindStringSubmatch(problem.Message)
		if match == nil || metadata.CheckKey(match[1]) != nil {
			return problem
		}
		key := match[1]
		if around.Metadata[key] = sampleValue; !l.metadataKeys[key] {
			hint := l.DidYouMean(key, l.metadataNames(), `have each host set it, or write: index .Metadata "`+key+`" | default "VALUE"`)
			l.Warnf(problem.Position, hint, "no overlay sets the metadata key %q, and the template fails on a machine without it", key)
		}
	}
	return nil
}

// sampleValue is long, so that a template may take a slice of it.
var sampleValue = strings.Repeat("1", 64)

func (l *loader) metadataNames() []string {
	if !l.CanSuggest() {
		return nil
	}
	return strs.SortedKeys(l.metadataKeys)
}

// metadataKeys gives the facts and the keys that some overlay sets.
func (r *Repo) metadataKeys() map[string]bool {
	keys := strs.Set(strings.Join(strs.SortedKeys(metadata.SampleFacts()), " "))
	for _, overlays := range []map[string]*overlay{r.roles, r.machines} {
		for _, o := range overlays {
			for key := range o.metadata {
				keys[key] = true
			}
		}
	}
	return keys
}
