package catalog

import (
	"fmt"
	"path"

	"steward/manifest/diag"
	"steward/manifest/internal/tree"
	"steward/manifest/unitfile"
)

// reportHidden warns of each folder that holds units, and that is passed over because it is in a hidden one.
func (c *Catalog) reportHidden(hidden tree.Item) {
	reported := ""
	c.tree.GlanceBelow(hidden, func(it tree.Item) {
		folder := path.Dir(it.Path)
		mayBeUnit := it.Kind().Known() || it.Kind().IsQuadlet()
		if !mayBeUnit || c.scanned[path.Dir(it.Real)] || reported != "" && tree.IsWithin(folder, reported) {
			return
		}
		if len(unitfile.Parse(&diag.Collector{}, it.Path, c.tree.Glance(it, maxFileSize)).Headers) > 0 {
			reported = folder
			hint := fmt.Sprintf("add %q to units in steward.yaml, or list %q under ignore there", folder, hidden.Path)
			c.tree.Warnf(diag.Position{Path: folder}, diag.UnreadFile, hint, "the folder holds units such as %s, but is hidden, and so passed over", it.Name())
		}
	})
}
