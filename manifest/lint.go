package manifest

import (
	"regexp"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

// checkLoadable reports the common causes for which systemd refuses to load a unit.
// Such an edit must be rejected: no copy could be started again after it.
func (s *source) checkLoadable(r *diag.Collector, suffix unitfile.Kind) {
	if s.main.Broken || slices.ContainsFunc(s.dropIns, func(f *namedFile) bool { return f.Broken }) {
		return
	}
	s.entries.CheckLoadable(r, suffix, s.main.Path)
}

var containerCommand = regexp.MustCompile(`\b(docker( container)? (run|start)|docker[ -]compose)\b`)

// warnOfEscape warns of processes that outlive a stop of the unit's cgroup.
func (s *source) warnOfEscape(r *diag.Collector) {
	const consequence = "so it could run twice after its machine is lost"
	if mode := s.entries.Last("Service", "KillMode"); mode.Value == "process" || mode.Value == "none" {
		r.Warnf(mode.Position, "use KillMode=mixed, or Failover=immediate if a second copy does no harm",
			"KillMode=%s leaves processes of this one-copy unit running, %s", mode.Value, consequence)
		return
	}
	for _, e := range s.entries.List("Service", "ExecStart") {
		if strings.Contains(e.Value, "docker") && containerCommand.MatchString(e.Value) {
			r.Warnf(e.Position, "stop the container in ExecStopPost=, or set Failover=immediate if a second copy does no harm",
				"the container of this one-copy unit runs outside its cgroup, %s", consequence)
		}
	}
}
