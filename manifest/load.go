package manifest

import (
	"io/fs"

	"steward/manifest/diag"
	"steward/manifest/internal/assets"
	"steward/manifest/internal/catalog"
	"steward/manifest/internal/limit"
	"steward/manifest/internal/overlay"
	"steward/manifest/internal/strs"
	"steward/manifest/internal/tree"
	"steward/manifest/unitfile"
)

// Load reads the repository in fsys for the environment env, which may be empty. It returns every
// problem, sorted by position. The repository is nil exactly when one of them is an error.
func Load(fsys fs.FS, env string) (repo *Repo, problems diag.Problems) {
	// Every host reads each commit, so a panic here would take them all down at once.
	defer func() {
		if fault := recover(); fault != nil {
			var c diag.Collector
			c.Errorf(tree.Root.At(), "this is a bug in steward", "reading the repository failed: %v", fault)
			repo, problems = nil, c.Problems()
		}
	}()
	return load(fsys, env)
}

// loader holds the state of one [Load]. The package's comment says what each pass reads and sets.
type loader struct {
	*diag.Collector
	totals *limit.Counter

	// readFiles sets these.
	env      string
	tree     *tree.Tree
	config   repoConfig
	envs     []string
	overlays overlay.Set
	catalog  *catalog.Catalog
	assets   *assets.Store

	// makeUnits sets these. Once it has ended, units is sorted by name.
	units  []*unitBuilder
	byName map[string]*unitBuilder
	// templates has a builder for each template file. Only that of a global template is also in units.
	templates map[string]*unitBuilder
	// instantiated holds the templates that have an instance, or run in some other way.
	instantiated map[string]bool
	// hasMounts is set if any of the units is a mount.
	hasMounts bool

	// optionsUsed has every key of [X-Steward] that any pass has read.
	optionsUsed map[string]bool
	syntaxUsed  map[Syntax]bool

	// unpinned is for [FindUnpinned].
	unpinned map[unitfile.Entry]Unpinned

	// readsLinks is set unless ties, handlers and slices are to be passed over. hasLinks says that there were some.
	readsLinks, hasLinks bool

	// objections are for [Repo.Objections].
	objections diag.Collector
	// reverified counts towards maxReverified.
	reverified int

	// These keep work from being repeated for each instance.
	definitions map[string]*definition
	lookups     lookupCache
	dryRuns     dryRunCache
}

// load reads a repository. A commit may have been accepted before links were followed, so an error that only
// they lead to, as in a handler's template, is an objection, and the repository is then read without them.
func load(fsys fs.FS, env string) (*Repo, diag.Problems) {
	l := newLoader(fsys)
	l.readsLinks = true
	repo, problems := l.read(fsys, env)
	if repo != nil || !l.hasLinks {
		return repo, problems
	}
	repo, warnings := newLoader(fsys).read(fsys, env)
	if repo == nil {
		return nil, problems
	}
	for _, p := range problems.Errors() {
		if !p.Objection {
			repo.objections = append(repo.objections, p)
		}
	}
	repo.objectedFiles = hashFiles(fsys, repo.objections)
	return repo, warnings
}

func newLoader(fsys fs.FS) *loader {
	t := tree.New(fsys)
	return &loader{
		Collector: t.Collector, totals: t.Totals, tree: t, catalog: catalog.New(t, isOption), assets: assets.NewStore(t),
		byName: map[string]*unitBuilder{}, templates: map[string]*unitBuilder{}, instantiated: map[string]bool{},
		definitions: map[string]*definition{}, lookups: newLookupCache(), optionsUsed: map[string]bool{}, unpinned: map[unitfile.Entry]Unpinned{},
		syntaxUsed: map[Syntax]bool{},
		objections: diag.Collector{MaxErrors: maxObjections},
	}
}

func (l *loader) read(fsys fs.FS, env string) (*Repo, diag.Problems) {
	l.readFiles(env)
	l.makeUnits()
	if !l.tooLarge() {
		l.relateUnits()
	}
	if l.HasErrors() {
		return nil, l.problemsWithObjections()
	}
	repo := &Repo{overlays: l.overlays, envs: l.envs, optionsUsed: strs.SortedKeys(l.optionsUsed), silencers: l.Silencers()}
	repo.env, repo.syntaxUsed, repo.secretFiles = env, l.syntaxUsed, l.assets.Ciphertexts()
	repo.objections = l.objections.Problems().Errors()
	repo.objectedFiles = hashFiles(fsys, repo.objections)
	repo.unusedTemplates = l.unusedTemplates()
	for _, b := range l.units {
		repo.Units = append(repo.Units, b.finish())
	}
	setTraits(l.units)
	return repo, l.Problems()
}

// relateUnits works out and checks all that involves more than one file. These are passes 3 to 9.
func (l *loader) relateUnits() {
	l.keepNamesakesApart()
	l.tieTriggers()

	l.resolveRelations()
	l.checkPlacement()

	l.inheritFailover()
	if l.readsLinks {
		l.markRequired()
		l.settleUses()
		l.readTies()
		l.lintLinks()
	}

	for _, b := range l.units {
		l.readDependencies(b)
		l.lintDefinition(b)
		b.defaultRollout()
		l.lintPromote(b)
		l.loadShipping(b)
	}

	l.resolvePrerequisites()
	l.settleRunOnce()
	l.lintRestartsOnDiscover()
	l.breakBindingCycles()
	l.checkPaths()

	l.matchRules()
	l.checkMachines()

	l.lintRoles()
	l.lintUnused()
}

// tooLarge reports whether a cap has been passed, so that some units may be missing.
func (l *loader) tooLarge() bool { return len(l.units) > maxUnits || l.totals.Exceeded() }
