package manifest

import (
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/overlay"
	"steward/manifest/internal/tree"
	"steward/manifest/yamlnode"
)

const configFile = "steward.yaml"

var (
	// topNames lists what steward reads at the top of a repository.
	topNames = append(slices.Clip(checkedTopNames), "files", "secrets")
	// checkedTopNames are those of topNames whose misspelling nothing else would reveal.
	checkedTopNames = []string{configFile, "steward.yml", "envs", "machines", "roles", "units"}
)

// readFiles reads all but the files that units ship, which are read once it is known who ships them.
func (l *loader) readFiles(env string) {
	l.env = env
	top, others := l.listTop()
	var settings yamlnode.Node
	if file, found := top[configFile]; found {
		settings = l.tree.ReadYAML(file)
	}
	l.config = l.readConfig(l.tree.YAML(), settings)
	l.tree.Ignore = l.config.ignore

	l.readEnvs(top["envs"], env)
	l.readOverlays(top["roles"], top["machines"])
	l.scanUnits(top["units"])
	l.assets.ScanSecrets(top["secrets"])
	l.checkTop(top, others)
}

// listTop returns the known entries at the top of the tree, and the others.
func (l *loader) listTop() (known map[string]tree.Item, others []tree.Item) {
	known = map[string]tree.Item{}
	for _, it := range l.tree.List(tree.Root) {
		if slices.Contains(topNames, it.Path) {
			known[it.Path] = it
		} else {
			others = append(others, it)
		}
	}
	if yml, found := known["steward.yml"]; found {
		if _, both := known[configFile]; both {
			l.Errorf(yml.At(), "remove one", "there is also a steward.yaml")
		} else {
			known[configFile] = yml
		}
	}
	if len(known) == 0 && !l.HasErrors() {
		hint := "check the repository's address and --path"
		if slices.ContainsFunc(others, func(it tree.Item) bool { return it.Kind().Known() || it.Kind().IsQuadlet() }) {
			hint = `for units at the top, add a steward.yaml with the line: units: ["."]`
		}
		l.Errorf(tree.Root.At(), hint, "this is no steward repository: it has none of steward.yaml, units/, machines/, roles/ and envs/")
	}
	return known, others
}

// readEnvs checks every environment, and puts the presets of the chosen one in front of the others.
func (l *loader) readEnvs(dir tree.Item, chosen string) {
	r := l.tree.YAML()
	l.tree.EachYAML(dir, "environment", func(name string, top yamlnode.Node) {
		l.envs = append(l.envs, name)
		presets := l.readPresets(r, r.Known(top, "presets")["presets"])
		if name == chosen {
			l.config.presets = append(presets, l.config.presets...)
		}
	})
	slices.Sort(l.envs)
	if chosen == "" || slices.Contains(l.envs, chosen) {
		return
	}
	hint := "add the file, or leave --env out"
	if len(l.envs) > 0 {
		hint = diag.DidYouMean(chosen, l.envs, diag.OneOf(l.envs))
	}
	l.Errorf(diag.Position{Path: "envs"}, hint, "unknown environment %q: there is no envs/%s.yaml", chosen, chosen)
}

func (l *loader) readOverlays(roles, machines tree.Item) {
	l.overlays = overlay.Set{Roles: map[string]*overlay.Overlay{}, Machines: map[string]*overlay.Overlay{}}
	l.tree.EachYAML(roles, "role", func(name string, top yamlnode.Node) {
		l.overlays.Roles[name] = overlay.ReadRole(l.tree.YAML(), name, top, l.config.policy)
	})
	l.tree.EachYAML(machines, "machine", func(name string, top yamlnode.Node) {
		l.overlays.Machines[name] = overlay.ReadMachine(l.tree.YAML(), name, top, l.config.policy)
		l.checkEnv(l.overlays.Machines[name].Env)
	})
}

// checkEnv reports a machine's environment that envs/ lacks. It is nil if the overlay names none.
func (l *loader) checkEnv(env *overlay.Value) {
	if env == nil {
		return
	}
	l.syntaxUsed[OverlayEnv] = true
	if !slices.Contains(l.envs, env.Text) {
		l.Errorf(env.Position, l.DidYouMean(env.Text, l.envs, "add that file, which may be empty"), "unknown environment %q: there is no such file in envs/", env.Text)
	}
}

// scanUnits reads the folders that steward.yaml names, or else units/.
func (l *loader) scanUnits(standard tree.Item) {
	if l.config.unitFolders == nil {
		if dir, ok := l.tree.Folder(standard); ok {
			l.catalog.Scan(dir)
		}
	}
	for _, named := range l.config.unitFolders {
		dir, err := l.tree.Resolve(tree.ItemAt(named.Text))
		switch {
		case err == nil && dir.IsDir():
			l.catalog.Scan(dir)
		case err == nil || !l.tree.Exists(named.Text):
			l.Errorf(named.Position, "correct the name; Git keeps an empty folder only if it holds a file such as .gitkeep", "there is no folder %q", named.Text)
		default:
			l.Check(named.Position, err)
		}
	}
	l.catalog.Finish()
}

// checkTop reports entries that were probably meant to be read.
func (l *loader) checkTop(known map[string]tree.Item, others []tree.Item) {
	for _, it := range others {
		meant := diag.Suggest(it.Path, checkedTopNames)
		_, present := known[meant]
		meantIsFile := strings.Contains(meant, ".")
		switch {
		case l.tree.Ignored(it) || l.catalog.Scanned(it.Path):
		case (it.Kind().Known() || it.Kind().IsQuadlet()) && !l.catalog.Scanned(tree.Root.Real):
			l.Warnf(it.At(), diag.UnreadFile, "move it into units/, add its folder to units in steward.yaml, or list it under ignore there", "the file is in no folder of units, and is passed over")
		case meant == "" || present || it.IsDir() == meantIsFile:
		case meant == "units" && len(l.catalog.Units) == 0 || strings.EqualFold(meant, it.Path):
			// Read as it stands, this would stop units or strip machines of their roles.
			l.Errorf(it.At(), diag.DidYouMean(it.Path, topNames, ""), "steward does not read %q", it.Path)
		default:
			l.Warnf(it.At(), diag.UnreadFile, diag.Suggestion(meant)+" If not, list it under ignore in steward.yaml", "steward does not read %q", it.Path)
		}
	}
}
