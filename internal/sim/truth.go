package sim

import (
	"maps"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/internal/sim/history"
	"steward/internal/sim/worktree"
	"steward/internal/view"
	"steward/manifest"
	"steward/manifest/metadata"
	"steward/manifest/template"
	"steward/manifest/unitfile"
)

// eachUnit visits every unit that is installed on a host, except the guard.
func (w *world) eachUnit(visit func(*host, *unit)) {
	for _, h := range w.hosts {
		if h.systemd == nil {
			continue
		}
		for _, name := range h.systemd.names() {
			if !strings.HasPrefix(name, "steward-") {
				visit(h, h.systemd.units[name])
			}
		}
	}
}

// survey looks at the hosts themselves, and sets what they run beside what the accepted commit asks for.
// It reads no report, rollout or verdict, and of the assignments only which copies wait.
func (w *world) survey() history.Survey {
	accepted := w.accepted()
	s := history.Survey{At: w.elapsed, Families: map[string]history.Family{}}
	for _, f := range accepted.families {
		copies := len(f.Units)
		if f.Global {
			copies = w.countCopies(f.Name)
		}
		s.Families[f.Name] = withTies(history.Family{
			Units: f.Units, Global: f.Global, Launched: f.Launched, Principal: f.Principal, HealthyAfter: f.HealthyAfter,
			Allowance: f.Allowance(copies), NewBeforeOld: f.Replicated() && !slices.ContainsFunc(accepted.families, worktree.Family.Competes),
			Rollback: f.Rollback(), Discovers: f.Option("Discover") != "", MayLackRoom: f.Global && f.Option("Resources") != "",
			WaitFor: f.Option("WaitFor"), Promote: f.Option("Promote") == "manual",
		}, f)
	}

	machines := map[string]manifest.Machine{}
	for _, m := range view.Cluster(w.store.read(), accepted.Repo, w.now()).Members {
		machines[m.Host.Name] = accepted.Repo.Machine(m.Host)
		for _, c := range m.Assignment.Copies {
			if c.Phase == record.Prepare {
				s.Waiting = append(s.Waiting, record.CopyID{Unit: c.Unit, Machine: m.Host.Name})
			}
		}
	}
	w.eachUnit(func(h *host, u *unit) {
		c := history.Copy{
			CopyID: h.systemd.idOf(u), Condition: h.systemd.conditionOf(u), Launched: u.Content.Start, Runs: u.runs,
			Has: describe(u.Content, u.Shipped), Faulty: u.program.fateOn(h, u.Shipped) != works, NeverExecuted: u.execution == record.NotExecuted,
		}
		c.Wants = accepted.gives(u.Name, machines[h.name]).description
		s.Copies = append(s.Copies, c)
	})
	for _, h := range w.hosts {
		for _, f := range accepted.families {
			for _, name := range f.Units {
				if content := accepted.gives(name, machines[h.name]).content; content == nil || !h.unfit(content).IsZero() {
					s.Unfit = append(s.Unfit, record.CopyID{Unit: name, Machine: h.name})
				}
			}
		}
	}
	return s
}

func (w *world) countCopies(name string) int {
	count := 0
	w.eachUnit(func(_ *host, u *unit) {
		if unitfile.TemplateOf(u.Name) == name {
			count++
		}
	})
	return count
}

// rendering is what a commit gives a unit on a machine with some metadata.
type rendering struct {
	metadata metadata.Metadata
	// content is nil if there is no such unit, or if its templates fail.
	content     *manifest.Content
	description string
}

// gives renders a unit for a machine, unless it has done that with the same metadata before.
func (c *commit) gives(unit string, m manifest.Machine) rendering {
	id, spec := record.CopyID{Unit: unit, Machine: m.Name}, c.Repo.Unit(unit)
	if known, has := c.renderings[id]; spec == nil || has && maps.Equal(known.metadata, m.Metadata) {
		return known
	}
	content := c.Repo.Render(spec, m)
	r := rendering{metadata: m.Metadata, description: content.Hash + " with a template that fails"}
	if shipped, err := content.Expand(template.Surroundings{Machine: m.Name, Metadata: m.Metadata}); err == nil {
		r.content, r.description = &content, describe(&content, shipped)
	}
	c.renderings[id] = r
	return r
}

// describe gives a text that differs whenever a copy's content does, or what its templates make of the metadata.
func describe(content *manifest.Content, shipped []manifest.Shipped) string {
	text, _, _ := strings.Cut(content.Hash, "+")
	for _, f := range shipped {
		if f.Template && !hasAddresses(f) {
			text += strings.TrimPrefix(strings.TrimSpace(string(f.Data)), worktree.FileText)
		}
	}
	return text
}

func (s *systemd) conditionOf(u *unit) history.Condition {
	reloadFails := u.refresh != refreshNone && u.streak > 0
	switch {
	case u.leaving, u.owes != "", u.refresh != refreshNone && !reloadFails:
		return history.Changing
	case u.activity == skipped && u.longRunning():
		return history.Skipped
	case u.activity == active && u.program.kind == unitfile.Service && !u.program.oneshot && !u.passesCheck(u.Content.Health.Check):
		return history.Failed // That goes for a unit which another has started, too.
	case u.activity == finished, u.activity == skipped, !u.Content.Start && u.activity != failed:
		return history.Resting
	case reloadFails:
		return history.Failed
	case u.fate == crashesLate, s.shakes(u):
		return history.Shaky
	case u.serves():
		return history.Serving
	case u.activity == failed, u.activity == active, u.streak > 0:
		return history.Failed
	}
	return history.Changing
}

// shakes reports whether a unit depends on one that is neither serving nor on its way to that.
func (s *systemd) shakes(u *unit) bool {
	return slices.ContainsFunc(u.program.stopsWith, func(name string) bool {
		other := s.units[name]
		if other == nil {
			return slices.Contains(u.program.boundTo, name)
		}
		condition := s.conditionOf(other)
		return condition != history.Serving && condition != history.Changing
	})
}
