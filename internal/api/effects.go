package api

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"steward/internal/cluster"
	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
	"steward/planner/step"
)

// maxEffectLines is how many effects are put in words.
const maxEffectLines = 20

// Effect is a running copy that a change of metadata moves or stops.
type Effect struct {
	record.CopyID
	// To is the machine that it moves to. It is empty for a copy that stops.
	To string `json:"to,omitempty"`
	// Stranded says that its unit is left with no copy.
	Stranded bool `json:"stranded,omitempty"`
	words.Worded
}

// Effects are sorted by unit.
type Effects []Effect

// Lines puts the first few effects in words, and counts the rest.
func (effects Effects) Lines() []string {
	var lines []string
	for _, e := range effects[:min(len(effects), maxEffectLines)] {
		line := fmt.Sprintf("stop %s on %s", e.Unit, e.Machine)
		switch {
		case e.To != "":
			line = fmt.Sprintf("move %s from %s to %s", e.Unit, e.Machine, e.To)
		case e.Stranded:
			line += ", with nowhere to go"
		}
		lines = append(lines, strings.TrimSuffix(line+": "+e.Reason, ": "))
	}
	if more := len(effects) - maxEffectLines; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}

// checkEffects says what new overrides would move or stop. Unless it is forced, it refuses those that would
// leave a unit with no copy, and those of which it cannot tell. The state has the Metadata scope.
func (s *Server) checkEffects(ctx context.Context, state *record.State, next map[string]record.Override, force bool) (Effects, error) {
	effects, err := s.effectsOf(ctx, state, next)
	if force {
		return effects, nil
	}
	var stranded []string
	for _, e := range effects {
		if e.Stranded {
			stranded = append(stranded, e.Unit)
		}
	}
	if len(stranded) > 0 {
		return nil, refuse(http.StatusConflict, "this would leave %s with no copy, so nothing has changed; give --force if that is meant\n  %s",
			words.NameList(slices.Compact(stranded)), strings.Join(effects.Lines(), "\n  "))
	}
	return effects, err
}

// effectsOf reads the whole store and plans only if a unit cares, since scripts set values every few seconds.
func (s *Server) effectsOf(ctx context.Context, state *record.State, next map[string]record.Override) (Effects, error) {
	after := withOverrides(state, next)
	changed := changedMachines(state, after, next)
	if len(changed) == 0 || state.Head.Accepted == "" {
		return nil, nil
	}
	repo := s.clone(state.Head).Repo(state.Head.Accepted)
	if repo == nil {
		s.obtainCommits(ctx, state.Head)
		repo = s.clone(state.Head).Repo(state.Head.Accepted)
	}
	if repo == nil {
		return nil, refuse(http.StatusServiceUnavailable, "this host does not have commit %s, so it cannot tell what would stop; ask another host, or give --force",
			words.Short(state.Head.Accepted))
	}
	mayDisplace := func(name string) bool {
		wasDamaged := !state.Damage(record.OverrideKind.Of(name)).IsZero()
		return wasDamaged || step.MayDisplace(repo, state.Host(name), after.Host(name))
	}
	if !slices.ContainsFunc(changed, mayDisplace) {
		return nil, nil
	}

	whole, err := s.Store.Read(ctx, cluster.Everything)
	if err != nil {
		return nil, err
	}
	var effects Effects
	for _, e := range step.EffectsOfChange(view.Cluster(whole, repo, s.now()), view.Cluster(withOverrides(whole, next), repo, s.now())) {
		effects = append(effects, Effect{CopyID: e.CopyID, To: e.To, Stranded: e.Fate == step.Stranded, Worded: words.Of(e.Reason)})
	}
	return effects, nil
}

// withOverrides is a state as it is once some overrides have been written.
func withOverrides(state *record.State, overrides map[string]record.Override) *record.State {
	after := *state
	after.Overrides, after.Unreadable = maps.Clone(state.Overrides), maps.Clone(state.Unreadable)
	for name, override := range overrides {
		after.Overrides[name] = override
		delete(after.Unreadable, record.OverrideKind.Of(name))
	}
	return &after
}

// changedMachines names the known machines whose runtime values the overrides change, and do not only renew.
func changedMachines(before, after *record.State, overrides map[string]record.Override) []string {
	sameValue := func(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }
	var names []string
	for name := range overrides {
		_, known := before.Machines[name]
		wasDamaged := !before.Damage(record.OverrideKind.Of(name)).IsZero()
		was, is := before.Host(name), after.Host(name)
		isSame := maps.EqualFunc(was.Runtime, is.Runtime, sameValue) && maps.EqualFunc(was.Settings, is.Settings, sameValue)
		if known && (wasDamaged || !isSame) {
			names = append(names, name)
		}
	}
	return names
}
