package install

import (
	"strings"

	"steward/manifest/unitfile"
)

const transientDir = "/run/systemd/transient"

// loadPath is where systemd looks for units, strongest first.
var loadPath = []string{
	"/etc/systemd/system.control",
	takeOverDir,
	transientDir,
	"/run/systemd/generator.early",
	"/etc/systemd/system",
	"/etc/systemd/system.attached",
	unitDir,
	"/run/systemd/system.attached",
	"/run/systemd/generator",
	"/usr/local/lib/systemd/system",
	"/usr/lib/systemd/system",
	"/lib/systemd/system",
	"/run/systemd/generator.late",
}

// HostUnits maps the names of the host's own unit files, masks and aliases to their directories.
type HostUnits map[string]string

// Scan lists the unit files that are not steward's.
func (s *Store) Scan() HostUnits {
	// With the lock held, no file can change owner between being listed and being looked up.
	s.mu.Lock()
	defer s.mu.Unlock()
	units := HostUnits{}
	for _, dir := range loadPath {
		names, _ := s.list(dir) // systemd passes over a directory that it cannot read, too.
		for _, name := range names {
			if units[name] == "" && !strings.HasSuffix(name, ".d") && s.owners[dir+"/"+name] == 0 {
				units[name] = dir
			}
		}
	}
	return units
}

// HostDropIns lists the drop-ins for a unit that are not steward's.
func (s *Store) HostDropIns(unit string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var paths []string
	for _, dir := range loadPath {
		for _, owner := range unitfile.ParseName(unit).DropInOwners() {
			dropIns := dir + "/" + owner + ".d"
			names, _ := s.list(dropIns)
			for _, name := range names {
				if path := dropIns + "/" + name; strings.HasSuffix(name, ".conf") && s.owners[path] == 0 {
					paths = append(paths, s.at(path))
				}
			}
		}
	}
	return paths
}

// Find returns the host's file for a unit or its template, or "" if it has none.
func (h HostUnits) Find(name string) string {
	if h[name] == "" {
		name = unitfile.TemplateOf(name)
	}
	if dir := h[name]; dir != "" {
		return dir + "/" + name
	}
	return ""
}

// Transient reports whether the host made the unit at run time. No file can stand in for such a unit.
func (h HostUnits) Transient(name string) bool { return h[name] == transientDir }
