package preview

import (
	"maps"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/template"
	"steward/planner/place"
	"steward/planner/step/model"
)

// replacement is a copy that gets another version, in place or on another machine.
type replacement struct {
	change Change
	// old is the copy as it is granted, and target what it is to be.
	old     model.Held
	target  model.Target
	content manifest.Content
}

// updates tells restarts from changes that need none, and adds the changed lines.
func (s Scenario) updates(c *comparison) ([]Change, error) {
	if len(c.replaced) == 0 {
		return nil, nil
	}
	copies := make([]record.CopyID, len(c.replaced))
	for i, r := range c.replaced {
		copies[i] = r.old.ID()
	}
	contents, err := s.Contents(copies)
	if err != nil {
		return nil, err
	}
	changes := make([]Change, len(c.replaced))
	edits := map[[2]string]string{} // Instances of a template have the same lines.
	for i, r := range c.replaced {
		changes[i] = r.change
		old := contents[i]
		if old != nil {
			old = new(old.In(r.old.Use))
		}
		if changes[i].Action == "" {
			changes[i].Action, changes[i].Explanation = inPlace(old, r.content, c.refills(r), r.old.On.Report.Copy(r.old.Unit))
		}
		if interrupts := changes[i].Action == Restart || changes[i].Action == Reload; interrupts && s.hasHadItsRun(r) {
			changes[i].Action, changes[i].Explanation = Update, because(record.HasHadItsRun)
		}
		if old == nil {
			continue
		}
		if interrupts := changes[i].Action == Restart || changes[i].Action == Reload; interrupts && c.dependsOnPlaintext(r, old) {
			c.assumesOtherPlaintext = true
			// That it acts only on a run under way is the stronger condition, and stays.
			if changes[i].Code != record.ChangedIfRunning {
				changes[i].Explanation = because(record.CiphertextChanged)
			}
		}
		if len(old.Discover) > 0 && r.change.Action == "" && r.content.Traits.ListsAddresses {
			// Until its turn, it takes addresses as the old version does.
			c.consumers = append(c.consumers, consumer{r.old, manifest.DiffTemplates(*old)})
		}
		versions := [2]string{old.Version + strings.Join(old.Discover, " "), r.content.Version + strings.Join(r.content.Discover, " ")}
		if _, done := edits[versions]; !done && versions[0] != versions[1] {
			edits[versions] = changedLines(*old, r.content, r.target.Spec.Path)
		}
		changes[i].Diff = joinLines(edits[versions], r.refilledLines(*old))
	}
	return changes, nil
}

// hasHadItsRun reports whether a job that runs once gets a version that has run: an earlier one, or its
// own with other overlays.
func (s Scenario) hasHadItsRun(r replacement) bool {
	once := r.target.Head.RunOnce
	isImagined := s.base != nil
	return once.Applies() && (s.Cluster.Jobs[r.old.Unit].Run(once.Version).Version != "" || isImagined && once == r.old.RunOnce)
}

// dependsOnPlaintext reports whether a copy's machine leaves it alone if its secrets have only been encrypted again.
func (c *comparison) dependsOnPlaintext(r replacement, old *manifest.Content) bool {
	hasOtherCiphertexts := r.old.Ciphertexts != r.target.Head.Ciphertexts && r.old.On.Features.Has(record.ComparesSecrets)
	return hasOtherCiphertexts && manifest.SameButForCiphertext(old, &r.content) && !c.refills(r)
}

// refills reports whether a copy's templates get other metadata, or the addresses of other units.
func (c *comparison) refills(r replacement) bool {
	old, next := r.old.Version, r.target.Head
	if old.Hash == next.Hash {
		return true
	}
	if old.Reads != nil && !r.old.On.SameResult(*r.old.Copy, &r.content, old.Reads, next.Reads) {
		return true
	}
	if !r.content.Traits.ListsAddresses || slices.Equal(old.Discover, next.Discover) {
		return false
	}
	loses := func(unit string) bool {
		return place.MatchesAny(old.Discover, unit) && !place.MatchesAny(next.Discover, unit)
	}
	gains := func(p place.Placement) bool {
		return len(c.hosts[p.Unit]) > 0 && !place.MatchesAny(old.Discover, p.Unit) && place.MatchesAny(next.Discover, p.Unit)
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(c.hosts)), loses) || slices.ContainsFunc(c.placements, gains)
}

// refilledLines shows what other metadata makes of the templates that a copy keeps.
func (r replacement) refilledLines(old manifest.Content) string {
	if r.change.Action == Move || r.old.Reads == nil || maps.Equal(r.old.Reads, r.target.Head.Reads) {
		return ""
	}
	before := template.Surroundings{Machine: r.old.On.Name(), Metadata: r.old.Reads, Port: r.old.Port, Addresses: r.old.On.Assignment.AddressesOf(*r.old.Copy)}
	after := before
	after.Metadata = r.target.Head.Reads
	return resultLines(old, r.content, before, after, func(file manifest.Shipped) string { return file.Source + ", filled in" })
}

// inPlace words what [manifest.Diff] says of a copy that stays on its machine. old is nil if it is not at hand.
func inPlace(old *manifest.Content, next manifest.Content, refilled bool, reported record.CopyReport) (Action, Explanation) {
	if old == nil {
		return Restart, because(record.ContentChanged)
	}
	effect, cause := manifest.Diff(*old, next), record.ContentChanged
	if reported.Active == "active" {
		effect = manifest.DiffRun(*old, next)
	}
	if refilled && (effect == manifest.EffectNone || effect == manifest.EffectReinstall) {
		effect, cause = manifest.DiffInputs(next), record.TemplatesChanged
	}
	action := Restart
	switch effect {
	case manifest.EffectStart:
		return Start, because(record.NowLaunched)
	case manifest.EffectStop:
		return Stop, because(record.NoLongerLaunched)
	case manifest.EffectNone, manifest.EffectReinstall:
		return Update, because(record.OptionsChanged)
	case manifest.EffectInPlace:
		return Update, because(record.ChangedInPlace)
	case manifest.EffectNextRun:
		if next.OnChange == manifest.LeaveAsIs {
			return Update, because(record.ChangedLeftAsIs)
		}
		return Update, because(record.ChangedForNextRun)
	case manifest.EffectReload:
		action = Reload
	}
	switch {
	case next.Start || reported.Active == "active":
		return action, because(cause)
	case reported.Active == "inactive" && !next.Triggered:
		return Update, because(record.ChangedAtRest)
	}
	// Offline nothing is known of its runs, and a trigger can start it at any moment.
	return action, because(record.ChangedIfRunning)
}
