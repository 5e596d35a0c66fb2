package manifest

import (
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

// unknownInstance stands for the instance while a template is read, and stays in a global template.
const unknownInstance = "%i"

// withoutUnknownInstance turns web@%i.service into its template's name, web@.service.
func withoutUnknownInstance(name string) string { return strings.ReplaceAll(name, unknownInstance, "") }

// withAnyInstance fills in an unknown instance, so that the text around it can be checked.
func withAnyInstance(text string) string { return strings.ReplaceAll(text, unknownInstance, "i") }

// unitBuilder is a unit under construction, with what only the loader needs to know of it.
type unitBuilder struct {
	*Unit
	// name is the unit's name in its parts. In a template, its instance is unknownInstance.
	name unitfile.Name

	// replicas and instances are what Replicas= and Instances= say. They are nil if the option is not set.
	replicas  *int
	instances []string
	// notGlobal is set if Global=false is written.
	notGlobal bool
	// definedAs is the part of the version that covers unit files.
	definedAs string
	// rollback and runOnce are what Rollback= and RunOnce= say, or nil if the option is not set.
	rollback, runOnce *bool
	// waitFor has the words of WaitFor=. isAwaited is set if those of another unit name this one.
	waitFor   []Link
	isAwaited bool
	shipping
	artifacts []artifactLine

	// optionAt is the position of the option that is being read.
	optionAt diag.Position
	// needsInstance is an option of a template that could not be read, since it uses the instance's name.
	needsInstance *unitfile.Entry
	// copiedFrom is the instance whose options this one has copied, if any.
	copiedFrom *unitBuilder

	// isMadeForCaller marks an instance that exists only because a unit names it as its handler.
	isMadeForCaller bool
	// isRequired is set if another unit cannot run without it.
	isRequired bool

	// restartsWith becomes the trait of that name.
	restartsWith []string
	// conflictsWith becomes the trait Conflicts.
	conflictsWith []string
	// starts is the unit of the repository that this trigger starts.
	starts *unitBuilder
	// connectionTemplate is the service template of a socket with Accept=yes.
	connectionTemplate *unitBuilder
}

func newUnitBuilder(n unitfile.Name) *unitBuilder {
	b := &unitBuilder{Unit: &Unit{Name: withoutUnknownInstance(n.String()), State: Launched}, name: n}
	b.content.Health = defaultHealth
	if !b.isTemplate() {
		b.Template = n.Template()
	}
	return b
}

func (b *unitBuilder) isTemplate() bool { return b.name.Instance == unknownInstance }

// at returns the position of the unit's file as a whole.
func (b *unitBuilder) at() diag.Position { return diag.Position{Path: b.Path} }

// copyOptions takes the options of another instance. They share all but the lists that later passes edit in place.
func (b *unitBuilder) copyOptions(from *unitBuilder) {
	name := b.Name
	*b.Unit = *from.Unit
	b.Name = name
	b.notGlobal = from.notGlobal
	b.rollback = from.rollback
	b.runOnce = from.runOnce
	b.waitFor = from.waitFor
	b.copiedFrom = from

	b.MachineOf = slices.Clone(b.MachineOf)
	b.MachineOfAll = slices.Clone(b.MachineOfAll)
	b.Conflicts = slices.Clone(b.Conflicts)
}
