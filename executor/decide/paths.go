package decide

import (
	"maps"
	"slices"
	"strings"

	"steward/executor/install"
	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
)

// pathClaim is one copy's need for a file at a shipped path.
type pathClaim struct {
	unit string
	file manifest.Shipped
	has  possession
}

// possession is what a copy has installed at a path already.
type possession int

const (
	hasNothing possession = iota
	hasOtherVersion
	hasThisFile
)

// refusePathConflicts refuses the copies that would overwrite a file which another needs. A refusal
// makes a copy need its old files again, so it goes on until there is none to make.
func refusePathConflicts(wants map[string]*Want, host Host) {
	for {
		refusedAny := refuseAtFirstConflict(wants, host)
		if !refusedAny {
			return
		}
	}
}

// refuseAtFirstConflict refuses the losers at the first path that has any, and reports whether one had.
func refuseAtFirstConflict(wants map[string]*Want, host Host) (refusedAny bool) {
	claims := pathClaims(wants, host)
	for _, path := range slices.Sorted(maps.Keys(claims)) {
		for _, claim := range claims[path] {
			i := slices.IndexFunc(claims[path], claim.losesTo)
			if i >= 0 && wants[claim.unit].refused.IsZero() {
				reason := record.Reason{Code: record.PathIsShared, Unit: claims[path][i].unit, Names: []string{path}}
				wants[claim.unit].refuse(reason, host.Records[claim.unit])
				refusedAny = true
			}
		}
		if refusedAny {
			return true
		}
	}
	return false
}

// pathClaims lists what the copies need at each path, sorted by unit.
func pathClaims(wants map[string]*Want, host Host) map[string][]pathClaim {
	claims := map[string][]pathClaim{}
	add := func(unit string, files []manifest.Shipped) {
		for _, f := range files {
			claims[f.Path] = append(claims[f.Path], pathClaim{unit, f, host.possession(unit, f)})
		}
	}
	for name, w := range wants {
		if w.Installable() {
			add(name, w.Shipped)
		}
	}
	for name, r := range host.Records {
		if !wants[name].Installable() && r.HasFiles() {
			add(name, r.Shipped)
		}
	}
	// After a reboot, a copy whose content is not at hand has no record, and keeps what it shipped before.
	for path, names := range host.Holders {
		for _, name := range names {
			if w := wants[name]; w != nil && w.Content == nil {
				claims[path] = append(claims[path], pathClaim{name, host.Placed[path], hasThisFile})
			}
		}
	}
	for _, list := range claims {
		slices.SortFunc(list, func(a, b pathClaim) int { return strings.Compare(a.unit, b.unit) })
	}
	return claims
}

func (h Host) possession(unit string, f manifest.Shipped) possession {
	r := h.Records[unit]
	if r == nil {
		// A reboot deletes the records, and leaves the shipped files.
		if slices.Contains(h.Holders[f.Path], unit) && install.SameFile(h.Placed[f.Path], f) {
			return hasThisFile
		}
		return hasNothing
	}
	switch i := slices.IndexFunc(r.Shipped, func(old manifest.Shipped) bool { return old.Path == f.Path }); {
	case i < 0:
		return hasNothing
	case install.SameFile(r.Shipped[i], f):
		return hasThisFile
	}
	return hasOtherVersion
}

// losesTo reports whether c must give way to another claim: one whose file is in place, or else that comes first by name.
// Instances of one template do not conflict, nor do units that share the path already, or none of them could be updated first.
func (c pathClaim) losesTo(other pathClaim) bool {
	outranked := c.has != hasThisFile && (other.has == hasThisFile || other.unit < c.unit)
	shareAlready := c.has != hasNothing && other.has != hasNothing
	return outranked && !shareAlready && unitfile.TemplateOf(c.unit) != unitfile.TemplateOf(other.unit) && !install.SameFile(c.file, other.file)
}

// PathConflicts says which of some copies could not join the wants, because they ship to a path of theirs.
func PathConflicts(candidates []Copy, wants map[string]*Want) map[string]record.Reason {
	if len(candidates) == 0 {
		return nil
	}
	claims := pathClaims(wants, Host{})
	conflicts := map[string]record.Reason{}
	for _, c := range candidates {
		for _, f := range c.Shipped {
			for _, holder := range claims[f.Path] {
				holder.has = hasThisFile
				if (pathClaim{c.Name, f, hasNothing}).losesTo(holder) {
					conflicts[c.Name] = conflicts[c.Name].Or(record.Reason{Code: record.PathIsShared, Unit: holder.unit, Names: []string{f.Path}})
				}
			}
		}
	}
	return conflicts
}
