package install

import (
	"strings"

	"steward/manifest"
	"steward/manifest/unitfile"
)

// From release 254 on, systemd does not test a unit's assertions when its own Restart= starts it again, so
// [Store.Bar] does not stop that. A service that is barred and left running therefore loses its Restart=.
const noRestart = "\n[Service]\nRestart=no\nRestartForceExitStatus=\n"

// WithoutRestart returns the drop-ins of some content for the time that it is barred.
func (g Generated) WithoutRestart(c *manifest.Content) Generated {
	if unitfile.KindOf(c.Name) == unitfile.Service && !strings.HasSuffix(g.DropIn, noRestart) {
		g.DropIn += noRestart
	}
	return g
}

// MayRestart reports whether the copy is a service that has not lost its Restart=.
func (r *Record) MayRestart() bool { return r.HasFiles() && r.WithoutRestart(r.Content) != r.Generated }

// ForbidRestart takes an installed service's Restart= away until its next installation, and marks its definition stale.
func (s *Store) ForbidRestart(name string) error {
	r := *s.records[name]
	r.Generated = r.WithoutRestart(r.Content)
	r.Progress.Definition = DefinitionStale
	if err := write(s.at(r.dir(), dropInPath(name)), []byte(r.DropIn), 0o644); err != nil {
		return err
	}
	return s.save(r)
}
