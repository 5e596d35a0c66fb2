package install

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"steward/internal/record"
	"steward/manifest"
)

const (
	unitDir = "/run/systemd/system"
	// takeOverDir outranks /etc/systemd/system, so standing in for a unit moves none of the host's files.
	takeOverDir = "/run/systemd/system.control"

	// One name serves all writes, so crashes cannot pile up temporary files. systemd ignores dot files.
	tempName = ".steward.tmp"
)

func (r *Record) dir() string {
	if r.Content.TakeOver {
		return takeOverDir
	}
	return unitDir
}

// Fragment is the path of the unit file itself.
func (r *Record) Fragment() string { return filepath.Join(r.dir(), r.Content.Name) }

// Dirs lists the directories that hold the record's files.
func (r *Record) Dirs() []string {
	var dirs []string
	for _, path := range r.Paths {
		dirs = append(dirs, filepath.Dir(path))
	}
	for _, f := range r.Shipped {
		dirs = append(dirs, filepath.Dir(f.Path))
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// files returns the files by absolute path, with the unit last: systemd may load it the moment it appears.
func (r *Record) files() []manifest.File {
	generated := []manifest.File{{Path: dropInPath(r.Content.Name), Data: []byte(r.DropIn)}}
	if r.ConnectionDropIn != "" {
		generated = append(generated, manifest.File{Path: dropInPath(connectionTemplate(r.Content)), Data: []byte(r.ConnectionDropIn)})
	}
	if r.Content.Quadlet != nil {
		generated = append(generated, manifest.File{Path: r.Content.Name, Data: []byte(r.Service)})
	}
	var files, unit []manifest.File
	for _, f := range append(generated, r.Content.Files...) {
		f.Path = filepath.Join(r.dir(), f.Path)
		if f.Path == r.Fragment() {
			unit = append(unit, f)
		} else {
			files = append(files, f)
		}
	}
	return append(files, unit...)
}

// Install makes r the copy's record, and its files match. The content must have passed [Check].
// It marks the definition stale if it changes the files of a copy that already had a record.
// It refuses to replace a unit file that no record lists. Paths that r no longer ships are left to [Store.GiveBack].
func (s *Store) Install(r Record) error {
	var paths, obsolete []string
	var changed []manifest.File
	for _, f := range r.files() {
		if s.owners[f.Path] == 0 && s.exists(f.Path) {
			return refusal(record.PathIsTheHosts, f.Path)
		}
		paths = append(paths, f.Path)
		if !s.holds(f) {
			changed = append(changed, f)
		}
	}
	if old := s.records[r.Content.Name]; old != nil {
		obsolete = slices.DeleteFunc(slices.Clone(old.Paths), func(p string) bool { return slices.Contains(paths, p) })
		if len(changed)+len(obsolete) > 0 {
			r.Progress.Definition = DefinitionStale
		}
	}

	r.Paths = slices.Concat(paths, obsolete)
	if err := s.saveAndShip(r); err != nil || len(changed)+len(obsolete) == 0 {
		return err
	}
	defer s.touch()
	for _, f := range changed {
		if err := write(s.at(f.Path), f.Data, 0o644); err != nil {
			return err
		}
	}
	return s.discard(r, obsolete, paths)
}

// saveAndShip claims the paths that r ships to, saves it, and only then writes to them.
func (s *Store) saveAndShip(r Record) error {
	defer s.dropUnused()
	for _, f := range r.Shipped {
		if err := s.claim(f.Path, holder{r.Content.Name, r.Content.Version}, s.renews(r, f)); err != nil {
			return err
		}
	}
	if err := s.save(r); err != nil {
		return err
	}
	for _, f := range r.Shipped {
		if err := s.ship(s.claims[f.Path]); err != nil {
			return err
		}
	}
	return nil
}

// renews reports whether r brings another file to a path as part of a rollout, which reaches one holder at a time.
// The version does not show that when only the metadata for a template has changed.
func (s *Store) renews(r Record, f manifest.Shipped) bool {
	old, has := s.shipped(r.Content.Name, f.Path)
	return has && s.records[r.Content.Name].Content.Hash != r.Content.Hash && !SameFile(old, f)
}

// Remove deletes a copy's unit files and marks its definition stale. The record stays until [Store.Forget].
func (s *Store) Remove(name string) error {
	r := *s.records[name]
	r.Progress.Definition = DefinitionStale
	defer s.touch()
	// The unit goes first, so that systemd never finds it without its drop-ins.
	paths := slices.Clone(r.Paths)
	slices.Reverse(paths)
	return s.discard(r, paths, nil)
}

// discard deletes obsolete files, and leaves r with the remaining ones.
func (s *Store) discard(r Record, obsolete, remaining []string) error {
	if len(obsolete) == 0 {
		return nil
	}
	for _, path := range obsolete {
		if s.owners[path] > 1 {
			continue
		}
		if err := remove(s.at(path)); err != nil {
			return err
		}
		if dir := filepath.Dir(path); strings.HasSuffix(dir, ".d") {
			_ = os.Remove(s.at(dir)) // It stays while it holds other drop-ins.
		}
	}
	// Removal must work on a full disk, so saving is left to Flush.
	r.Paths = remaining
	s.remember(r.Content.Name, &r)
	s.unsaved[r.Content.Name] = true
	return nil
}

// Intact reports whether a copy's files are exactly what its record says.
func (s *Store) Intact(name string) bool {
	r := s.records[name]
	if r == nil {
		return false
	}
	files := r.files()
	for _, f := range files {
		// Sockets that share a template may be at different versions, and must not undo each other's.
		if !s.holds(f) && (s.owners[f.Path] < 2 || !s.exists(f.Path)) {
			return false
		}
	}
	return len(files) == len(r.Paths) && s.shippedIntact(r)
}

// Templates lists the service templates that came with this copy and no other.
func (s *Store) Templates(name string) []string {
	var templates []string
	for _, path := range s.records[name].Paths {
		if base := filepath.Base(path); strings.HasSuffix(base, "@.service") && s.owners[path] == 1 {
			templates = append(templates, base)
		}
	}
	return templates
}

// touch makes systemd list its unit directories again, which it does when their mtimes change.
// The kernel's own stamps cannot tell two quick writes apart, and that of takeOverDir is never looked at.
func (s *Store) touch() { _ = os.Chtimes(s.at(unitDir), time.Time{}, time.Now()) }
