package preflight

import (
	"os"
	"slices"
	"strings"
	"sync"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

// Inspector examines content against the host. It remembers which users and groups it has found, so it is for one
// round of questions. Its methods are safe for concurrent use.
type Inspector struct {
	// HostDropIns lists the paths of the host's own drop-ins for a unit.
	HostDropIns func(unit string) []string
	// ArtifactDir is the folder of the cache, which has the artifacts of the content that is asked about.
	ArtifactDir string

	accounts sync.Map // It holds a func() bool for each account.
}

// Diagnosis is what stands in the way of a start at present. The zero value means that nothing is known to.
type Diagnosis struct {
	// Fault is why the start ends at one of its commands.
	Fault record.Reason
	// Total says that no command can be executed: neither one before that, nor one that follows the failure.
	Total bool
	// NoCommands marks a unit that has none, such as a timer or most sockets.
	NoCommands bool
}

// Diagnose examines the content that is installed.
func (in *Inspector) Diagnose(c *manifest.Content) Diagnosis {
	var d Diagnosis
	switch unitfile.KindOf(c.Name) {
	case unitfile.Service:
		d = in.newService(c.Name, c.Entries(), c.Artifacts).diagnose()
	case unitfile.Mount, unitfile.Swap:
		return d // systemd runs a program of its own for these.
	default:
		d.NoCommands = !slices.ContainsFunc(c.Entries(), func(e unitfile.Entry) bool { return strings.HasPrefix(e.Key, "Exec") })
	}
	if (d.NoCommands || !d.Fault.IsZero()) && in.isOverridden(c.Name) {
		return Diagnosis{}
	}
	return d
}

// Check says why content that is not installed yet is certain not to start, or returns the zero reason.
func (in *Inspector) Check(c *manifest.Content, shipped []manifest.Shipped, near *Neighbours) record.Reason {
	name, entries := c.Service()
	if name == "" {
		return record.Reason{}
	}
	s := in.newService(name, entries, c.Artifacts)
	s.plan = &plan{shipped: shipped, near: near}
	if s.mayNotRunHere() {
		return record.Reason{}
	}
	fault := s.certainFault()
	if fault.IsZero() || near.mayProvideFor(name, entries) || in.isOverridden(name) {
		return record.Reason{}
	}
	return record.Reason{Code: record.CannotStart}.Because(fault)
}

// decisivePrefixes begin the names of the settings that this package's answers depend on.
var decisivePrefixes = strings.Fields(`Exec Type User Group Supplementary Dynamic Permissions Working Root Bind Mount
	Extension Temporary EnvironmentFile Read Inaccessible Standard Condition Assert Require Wants Upholds After`)

// isOverridden reports whether the host has a drop-in that may make a finding wrong.
func (in *Inspector) isOverridden(unit string) bool {
	for _, path := range in.HostDropIns(unit) {
		data, _ := os.ReadFile(path) // systemd passes over one that it cannot read, too.
		for _, e := range unitfile.Parse(new(diag.Collector), path, data).Entries {
			if hasAnyPrefix(e.Key, decisivePrefixes...) || strings.HasSuffix(e.Key, "Directory") {
				return true
			}
		}
	}
	return false
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
