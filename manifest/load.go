package manifest

import (
	"io/fs"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/metadata"
)

// loader holds the state of one [Load].
type loader struct {
	*catalog
	config

	sources      map[string]*source
	templates    map[string]*draft
	heirs        map[string][]*draft // the templates that get each template's instances
	instantiated map[string]bool
	usedDropIns  map[string]bool
	units        map[string]*draft
	made         []*draft // sorted by name once all are made
	demand       metadata.Resources

	matched   map[string][]*draft
	hints     map[string]string
	warned    map[Position]bool
	fileNames []string

	located      map[string]item     // by source
	assets       map[assetKey]*asset // nil for one that was refused
	ciphertexts  map[string]*asset   // by real path; likewise
	shippable    []string            // what files/ and secrets/ hold
	tried        map[trial]bool
	metadataKeys map[string]bool // those that overlays set
}

// Load reads the repository in fsys for the environment env, which may be empty. It returns every
// problem, sorted by position; the repository is nil exactly when one of them is an error.
func Load(fsys fs.FS, env string) (repo *Repo, problems diag.Problems) {
	// Every host reads each commit, so a fault here would take them all down at once.
	defer func() {
		if fault := recover(); fault != nil {
			var r diag.Collector
			r.Errorf(root.at(), "this is a bug in steward", "reading the repository failed: %v", fault)
			repo, problems = nil, r.Problems()
		}
	}()
	return load(fsys, env)
}

func load(fsys fs.FS, env string) (*Repo, diag.Problems) {
	l := &loader{
		catalog: newCatalog(&tree{Collector: &diag.Collector{}, fsys: fsys}),
		sources: map[string]*source{}, templates: map[string]*draft{}, heirs: map[string][]*draft{},
		instantiated: map[string]bool{}, usedDropIns: map[string]bool{}, units: map[string]*draft{}, demand: metadata.Resources{},
		matched: map[string][]*draft{}, hints: map[string]string{}, warned: map[Position]bool{},
		located: map[string]item{}, assets: map[assetKey]*asset{}, ciphertexts: map[string]*asset{}, tried: map[trial]bool{},
	}
	repo := l.readFiles(env)
	l.makeUnits()
	if len(l.made) <= maxUnits && l.work <= maxWork {
		l.relate(repo)
	}
	if l.HasErrors() {
		return nil, l.Problems()
	}
	for _, d := range l.made {
		d.prepare()
		repo.Units = append(repo.Units, d.Unit)
	}
	return repo, l.Problems()
}

func (l *loader) readFiles(env string) *Repo {
	repo := &Repo{machines: map[string]*overlay{}, roles: map[string]*overlay{}}
	top, others := l.readTop()
	var settings node
	if file, found := top["steward.yaml"]; found {
		settings = l.readYAML(file)
	}
	l.config = readConfig(l.Collector, settings)
	l.ignore = l.skip

	found := env == ""
	l.eachYAML(top["envs"], "environment", func(name string, top node) {
		repo.envs = append(repo.envs, name)
		if presets := readPresets(l.Collector, knownFields(l.Collector, top, "presets")["presets"]); name == env {
			l.presets, found = append(presets, l.presets...), true
		}
	})
	if repo.envs = strs.SortedSet(repo.envs); !found {
		hint := "add the file, or leave --env out"
		if repo.envs != nil {
			hint = diag.DidYouMean(env, repo.envs, diag.OneOf(repo.envs))
		}
		l.Errorf(diag.Position{Path: "envs"}, hint, "unknown environment %q: there is no envs/%s.yaml", env, env)
	}
	l.eachYAML(top["roles"], "role", func(name string, top node) {
		repo.roles[name] = readOverlay(l.Collector, name, top, true, l.policy)
	})
	l.eachYAML(top["machines"], "machine", func(name string, top node) {
		repo.machines[name] = readOverlay(l.Collector, name, top, false, l.policy)
	})
	l.scanUnits(top["units"])
	l.scanSecrets(top["secrets"])
	l.checkTop(top, others)
	l.metadataKeys = repo.metadataKeys()
	return repo
}

// relate works out and checks all that involves more than one file.
func (l *loader) relate(repo *Repo) {
	l.tieTriggers()
	for _, d := range l.made {
		l.checkRelations(d)
		l.checkOptions(d)
	}
	l.inheritFailover()
	for _, d := range l.made {
		l.readLinks(d)
		l.checkSource(d)
		l.deliver(d)
		d.defaultUpdates()
		// A glob may match some copies of a global template without matching its name.
		d.overlaid = d.name.Instance == unknownInstance
	}
	l.breakBindingCycles()
	l.checkPaths()
	l.matchRules(repo)
	l.checkMachines(repo)
	l.checkRoles(repo)
	l.checkUnused()
}

// checkSource checks each source of a unit that runs, once.
func (l *loader) checkSource(d *draft) {
	s := d.source
	if d.State == Inactive {
		return
	}
	if !s.checked {
		s.checked = true
		s.checkLoadable(l.Collector, d.name.Kind)
		if d.accepted != nil {
			d.accepted.source.checkLoadable(l.Collector, ".service")
		}
	}
	if !s.escapes && !d.Replica && d.Failover != Immediate {
		s.escapes = true
		s.warnOfEscape(l.Collector)
	}
}

// checkUnused warns of what is written but has no effect.
func (l *loader) checkUnused() {
	for _, name := range strs.SortedKeys(l.templates) {
		if t := l.templates[name]; !l.instantiated[name] && t.Position("Replicas").Line == 0 && t.State != Inactive {
			l.Warnf(diag.Position{Path: t.Path}, "set Replicas=, Instances= or Global=true, here or in a preset", "template %s has no instances, so nothing runs", name)
		}
	}
	for _, owner := range strs.SortedKeys(l.dropIns) {
		if !l.usedDropIns[owner] {
			l.Warnf(diag.Position{Path: l.dropIns[owner][0].Path}, l.nearestUnit(owner), "the drop-in is for %q, which is not in the repository, so it is not installed", owner)
		}
	}
	for _, p := range l.presets {
		l.checkPreset(p)
	}
}

func (l *loader) checkPreset(p *preset) {
	if !p.used {
		hint := ""
		if len(p.globs) > 0 && len(l.matches(p.Position, p.globs[0])) == 0 {
			hint = l.nearestUnit(p.globs[0])
		}
		l.Warnf(p.Position, hint, "the preset selects no unit")
		return
	}
	for _, c := range p.changes {
		if !p.metTemplate && isCount(c.key) {
			l.Warnf(c.Position, "a template has a name such as web@.service", "%s has no effect, since the preset selects no template", c.key)
		}
	}
}
