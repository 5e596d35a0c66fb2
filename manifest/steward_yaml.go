package manifest

import (
	"io/fs"
	"path"

	"steward/manifest/internal/overlay"
	"steward/manifest/internal/tree"
	"steward/manifest/yamlnode"
)

var configKeys = []string{"presets", "policy", "units", "ignore"}

// repoConfig is what steward.yaml says.
type repoConfig struct {
	// presets is strongest first.
	presets []*preset
	policy  overlay.Policy
	// unitFolders is nil if the file names none.
	unitFolders []yamlnode.Node
	ignore      []string
}

func (l *loader) readConfig(r yamlnode.Reader, top yamlnode.Node) repoConfig {
	fields := r.Known(top, configKeys...)
	c := repoConfig{presets: l.readPresets(r, fields["presets"]), policy: overlay.DefaultPolicy}
	policy := r.Known(fields["policy"], "overridable")
	if overridable, set := policy["overridable"]; set {
		c.policy = overlay.ReadPolicy(r, overridable)
	}
	c.unitFolders = readUnitFolders(r, fields["units"])
	for _, glob := range r.Scalars(fields["ignore"]) {
		clean, err := tree.CleanIgnoreGlob(glob.Text)
		if r.Check(glob.Position, err) {
			c.ignore = append(c.ignore, clean)
		}
	}
	return c
}

func readUnitFolders(r yamlnode.Reader, list yamlnode.Node) []yamlnode.Node {
	if list.Kind == yamlnode.Sequence && len(list.Children) == 0 {
		r.Errorf(list.Position, `name a folder, or leave the key out for "units"`, "units lists no folder")
	}
	var folders []yamlnode.Node
	for _, folder := range r.Scalars(list) {
		clean := path.Clean(folder.Text)
		if !fs.ValidPath(clean) || folder.Text == "" {
			r.Errorf(folder.Position, `write a path from the repository's top, such as units or "."`, "folder %q is outside the repository", folder.Text)
			continue
		}
		folder.Text = clean
		folders = append(folders, folder)
	}
	return folders
}
