package manifest

import "io/fs"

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
	demand       Resources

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
func Load(fsys fs.FS, env string) (repo *Repo, problems Problems) {
	// Every host reads each commit, so a fault here would take them all down at once.
	defer func() {
		if fault := recover(); fault != nil {
			var r report
			r.errorf(root.at(), "this is a bug in steward", "reading the repository failed: %v", fault)
			repo, problems = nil, r.sorted()
		}
	}()
	return load(fsys, env)
}

func load(fsys fs.FS, env string) (*Repo, Problems) {
	l := &loader{
		catalog: newCatalog(&tree{report: &report{}, fsys: fsys}),
		sources: map[string]*source{}, templates: map[string]*draft{}, heirs: map[string][]*draft{},
		instantiated: map[string]bool{}, usedDropIns: map[string]bool{}, units: map[string]*draft{}, demand: Resources{},
		matched: map[string][]*draft{}, hints: map[string]string{}, warned: map[Position]bool{},
		located: map[string]item{}, assets: map[assetKey]*asset{}, ciphertexts: map[string]*asset{}, tried: map[trial]bool{},
	}
	repo := l.readFiles(env)
	l.makeUnits()
	if len(l.made) <= maxUnits && l.work <= maxWork {
		l.relate(repo)
	}
	if l.errors > 0 {
		return nil, l.sorted()
	}
	for _, d := range l.made {
		d.prepare()
		repo.Units = append(repo.Units, d.Unit)
	}
	return repo, l.sorted()
}

func (l *loader) readFiles(env string) *Repo {
	repo := &Repo{machines: map[string]*overlay{}, roles: map[string]*overlay{}}
	top, others := l.readTop()
	var settings node
	if file, found := top["steward.yaml"]; found {
		settings = l.readYAML(file)
	}
	l.config = readConfig(l.report, settings)
	l.ignore = l.skip

	found := env == ""
	l.eachYAML(top["envs"], "environment", func(name string, top node) {
		repo.envs = append(repo.envs, name)
		if presets := readPresets(l.report, l.known(top, "presets")["presets"]); name == env {
			l.presets, found = append(presets, l.presets...), true
		}
	})
	if repo.envs = sortedSet(repo.envs); !found {
		hint := "add the file, or leave --env out"
		if repo.envs != nil {
			hint = didYouMean(env, repo.envs, oneOf(repo.envs))
		}
		l.errorf(Position{Path: "envs"}, hint, "unknown environment %q: there is no envs/%s.yaml", env, env)
	}
	l.eachYAML(top["roles"], "role", func(name string, top node) {
		repo.roles[name] = readOverlay(l.report, name, top, true, l.policy)
	})
	l.eachYAML(top["machines"], "machine", func(name string, top node) {
		repo.machines[name] = readOverlay(l.report, name, top, false, l.policy)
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
		d.overlaid = d.name.instance == unknownInstance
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
		s.checkLoadable(l.report, d.name.suffix)
		if d.accepted != nil {
			d.accepted.source.checkLoadable(l.report, ".service")
		}
	}
	if !s.escapes && !d.Replica && d.Failover != Immediate {
		s.escapes = true
		s.warnOfEscape(l.report)
	}
}

// checkUnused warns of what is written but has no effect.
func (l *loader) checkUnused() {
	for _, name := range sortedKeys(l.templates) {
		if t := l.templates[name]; !l.instantiated[name] && t.Position("Replicas").Line == 0 && t.State != Inactive {
			l.warnf(Position{Path: t.Path}, "set Replicas=, Instances= or Global=true, here or in a preset", "template %s has no instances, so nothing runs", name)
		}
	}
	for _, owner := range sortedKeys(l.dropIns) {
		if !l.usedDropIns[owner] {
			l.warnf(Position{Path: l.dropIns[owner][0].path}, l.nearestUnit(owner), "the drop-in is for %q, which is not in the repository, so it is not installed", owner)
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
		l.warnf(p.Position, hint, "the preset selects no unit")
		return
	}
	for _, c := range p.changes {
		if !p.metTemplate && isCount(c.key) {
			l.warnf(c.Position, "a template has a name such as web@.service", "%s has no effect, since the preset selects no template", c.key)
		}
	}
}
