package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/limit"
	"steward/manifest/internal/strs"
	"steward/manifest/metadata"
	"steward/manifest/template"
)

// dryRunCache is filled in when the first template is run.
type dryRunCache struct {
	done map[dryRunKey]bool
	// knownKeys holds the facts, and the metadata keys that some overlay sets.
	knownKeys map[string]bool
}

// dryRunKey is a template as one definition uses it. The first instance stands for the others.
type dryRunKey struct {
	template   *template.Template
	definition *definition
}

// checkTemplates runs each of the unit's templates, so that a fault shows before it reaches a machine.
func (l *loader) checkTemplates(b *unitBuilder) {
	listsAddresses := false
	for _, file := range b.files {
		if t := file.asset.Template; t != nil {
			listsAddresses = listsAddresses || t.Uses().ListsAddresses()
			l.checkTemplate(b, file)
		}
	}
	if b.content.Discover != nil && !listsAddresses && !l.HasErrors() {
		l.Warnf(b.Position("Discover"), diag.NoEffect, "ship a .tmpl file that uses .Addresses", "Discover= has no effect, since no template of the unit lists addresses")
	}
}

func (l *loader) checkTemplate(b *unitBuilder, file shippedEntry) {
	if l.dryRuns.done == nil {
		l.dryRuns = dryRunCache{done: map[dryRunKey]bool{}, knownKeys: l.overlays.MetadataKeys()}
		for fact := range metadata.SampleFacts() {
			l.dryRuns.knownKeys[fact] = true
		}
	}
	t := file.asset.Template
	key := dryRunKey{t, b.definition}
	if l.dryRuns.done[key] {
		return
	}
	l.dryRuns.done[key] = true
	if t.Uses().Port && b.content.Port == 0 {
		l.Warnf(file.Position, diag.EmptyField, "set Port=", "%s uses .Port, which is 0 for this unit", file.source)
	}
	if t.Uses().Addresses && b.content.Discover == nil {
		l.Warnf(file.Position, diag.EmptyField, "set Discover=", "%s uses .Addresses, which is empty for this unit", file.source)
	}
	if fault := l.dryRun(b, file); fault != nil {
		l.Add(fault.Problem())
	}
}

// dryRun runs a template on a sample machine, with some addresses and with none.
func (l *loader) dryRun(b *unitBuilder, file shippedEntry) *template.Error {
	facts := metadata.SampleFacts()
	machine := facts["hostname"]
	c := b.content
	c.Name = b.Name
	if b.isTemplate() {
		c = c.renamed(b.NameOn(machine), machine)
	}
	sample := template.Surroundings{Machine: machine, Metadata: facts, Port: c.Port, Addresses: sampleAddresses(c.Discover)}
	fault := l.runAddingKeys(b, &c, file, sample)
	if fault != nil || c.Discover == nil {
		return fault
	}
	sample.Addresses = nil
	fault = l.runAddingKeys(b, &c, file, sample)
	if fault != nil {
		fault.Message = "with no addresses: " + fault.Message
		fault.Hint = "the list is empty until a copy is healthy; test it with if, or use range"
	}
	return fault
}

func sampleAddresses(discover []string) map[string][]template.Address {
	addresses := map[string][]template.Address{}
	for _, pattern := range discover {
		for _, n := range []string{"1", "2"} {
			a := template.Address{Unit: strings.ReplaceAll(pattern, "*", n), Machine: "machine-" + n, IP: "192.0.2." + n, Port: 8080}
			addresses[pattern] = append(addresses[pattern], a)
		}
	}
	return addresses
}

// sampleValue is long, so that a template may take a slice of it.
var sampleValue = strings.Repeat("1", 64)

// runAddingKeys adds each metadata key that the template asks for to the sample, since a host may do the same.
func (l *loader) runAddingKeys(b *unitBuilder, c *Content, file shippedEntry, sample template.Surroundings) *template.Error {
	t := file.asset.Template
	for len(sample.Metadata) < metadata.MaxKeys && !l.totals.Exceeded() {
		e := template.NewExpansion(c.Name, c.Env, c.Discover, sample)
		_, fault := e.Run(t)
		steps, size := e.Used()
		l.totals.Add(limit.DryRunSteps, diag.Position{Path: t.Path()}, steps)
		l.totals.Add(limit.DryRunBytes, diag.Position{Path: t.Path()}, size)
		if fault == nil || metadata.CheckKey(fault.MissingKey) != nil {
			return fault
		}
		sample.Metadata[fault.MissingKey] = sampleValue
		// A unit that selects on the key has said that it expects machines to bring it.
		if !l.dryRuns.knownKeys[fault.MissingKey] && !slices.Contains(b.MachineMetadata.Keys(), fault.MissingKey) {
			l.warnOfUnsetKey(fault.Problem().Position, file.Position, fault.MissingKey)
		}
	}
	return nil
}

// warnOfUnsetKey warns of a key that a template reads at a position. via is the line that ships the template: a
// comment there silences the warning without changing the shipped file.
func (l *loader) warnOfUnsetKey(at, via diag.Position, key string) {
	meant := ""
	if l.CanSuggest() {
		meant = l.Suggest(key, strs.SortedKeys(l.dryRuns.knownKeys))
	}
	if meant == "" && len(l.overlays.Machines) == 0 {
		return // The repository leaves it to the hosts to describe themselves.
	}
	l.Add(diag.Problem{
		Position: at, Via: via, Warning: true, Name: diag.UnsetMetadata,
		Message: fmt.Sprintf("no overlay sets the metadata key %q, and the template fails on a machine without it", key),
		Hint:    cmp.Or(diag.Suggestion(meant), `set it in an overlay, or write: index .Metadata "`+key+`" | default "VALUE"`),
	})
}
