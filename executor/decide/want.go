package decide

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"steward/executor/artifact"
	"steward/executor/install"
	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
)

// Copy is one unit of a goal.
type Copy struct {
	Name string
	// Content is nil when it is not at hand: whatever is installed then stays as it is.
	// It must not be modified once the executor has it.
	Content *manifest.Content
	// Commit is for the log.
	Commit string
	// Extra are more lines for the generated drop-in. A change to them reloads systemd, but never restarts the unit.
	Extra []unitfile.Setting
	// HoldFor, if set, is the reason to install the copy but neither start nor restart it.
	HoldFor record.Reason
	// Stopped has the copy installed, stopped and barred from starting.
	Stopped bool
	// Shipped is Content.Shipped with its templates filled in. It can change while Content does not.
	Shipped []manifest.Shipped
	// Restart asks for one restart whenever it is higher than it was. Like Shipped, it is ignored while Content is nil.
	Restart int64
	// Past is what the machine is known to have done with this content before.
	Past Past
	// RunOnce says that the copy is a job which only a new version or a request runs again.
	RunOnce bool
	// Tolerates names what the unit has run without on another machine, for want of a newer systemd.
	Tolerates []string
	// Triggered is when a timer is known to have fired last, on any machine. It does not fire for an earlier time.
	Triggered time.Time
}

// Past tells content that is new to a machine from content that it has had. Only the first is checked beforehand,
// or can be said never to have executed.
type Past string

// The pasts.
const (
	NoPast Past = ""
	// Resumed means that the machine had the content before it rebooted.
	Resumed Past = "resumed"
	// ResumedOnTrial is Resumed for the content of an unfinished rollout. It may as well have been refused, so it is checked.
	ResumedOnTrial Past = "resumed-on-trial"
	// Returning means that a rollback takes the copy back to the content.
	Returning Past = "returning"
	// HasFinished means that the content is a job's and has run to its end, so it must not run again. Without
	// RunOnce, that holds only for the moment at which a rollback brings the content back.
	HasFinished Past = "has-finished"
	// HasBegun means that the one run of a job that may not be retried has begun, and is not known to have succeeded.
	HasBegun Past = "has-begun"
)

// NeedsPreflight reports whether a copy brings a version that may not be started as soon as it is installed.
// The record may be nil.
func NeedsPreflight(c Copy, r *install.Record) bool {
	isKnown := c.Past != NoPast && c.Past != ResumedOnTrial
	switch {
	case c.Content == nil || isKnown || r.HasFiles() && r.Content.Version == c.Content.Version:
		return false
	case !c.Content.Start || unitfile.KindOf(c.Name) == unitfile.Socket: // A socket may bring the service for its connections.
		return true
	}
	return r.HasFiles() && manifest.DiffRun(*r.Content, *c.Content) != manifest.EffectRestart
}

// Want is a copy of the goal, worked out against its neighbours and the host.
// If the goal has no content for it, or that is refused, the Copy has what is installed, if anything.
type Want struct {
	Copy
	Generated install.Generated
	// GoalShipped is the goal's Shipped, even if that is refused.
	GoalShipped []manifest.Shipped

	// original is the path of the host's own file for this name, if it has one.
	original string
	// refused says why the goal's content is passed over in favour of what is installed.
	refused record.Reason
	// invalid says why the content cannot be installed on any machine.
	invalid record.Reason
	// displaced says which unit of the host's keeps the copy out.
	displaced record.Reason
	// unmatched names a required glob that matches nothing, and so keeps the copy from starting.
	unmatched record.Reason

	// boundTo lists the units that must be active before it starts.
	boundTo []string
	// requiredLeaving lists the units that it requires and that are leaving. They must be gone before it starts.
	requiredLeaving []string
	// refusedTarget is the unit that a trigger starts, or one that the copy requires, while none of that is installed because it is refused.
	refusedTarget string
}

// Host is what a goal meets on its machine.
type Host struct {
	Records map[string]*install.Record
	// Units are the host's own.
	Units install.HostUnits
	// Holders lists the copies that hold each shipped path, and Placed has the file that is there.
	Holders map[string][]string
	Placed  map[string]manifest.Shipped
	// Obstacles says, by copy, why it cannot have its secrets, its shipped files or its artifacts.
	Obstacles map[string]record.Reason
	// ArtifactDir is the folder of the cache of artifacts.
	ArtifactDir string
	// Services has, by copy, what Podman has made of the goal's content.
	Services map[string]string
}

// serviceOf returns the generated service for a want's content, which is the goal's or else the installed one.
func (h Host) serviceOf(w *Want) string {
	if r := h.Records[w.Name]; r != nil && r.Content == w.Content {
		return r.Service
	}
	return h.Services[w.Name]
}

// Resolve works out what each copy of a goal comes to. The order of the copies does not matter.
func Resolve(copies []Copy, host Host) map[string]*Want {
	wants := make(map[string]*Want, len(copies))
	for _, c := range copies {
		w := newWant(c, host)
		if obstacle := host.Obstacles[c.Name]; !obstacle.IsZero() && w.Installable() {
			w.refuse(obstacle, host.Records[c.Name])
		}
		wants[c.Name] = w
	}
	refusePathConflicts(wants, host)
	holdTriggers(wants)
	holdForDownloads(wants)

	near := newNeighbours(wants, host.Records)
	pulledIn := installSections(near.names, wants)
	for name, w := range wants {
		if !w.Installable() {
			continue
		}
		dependencies := w.expandGlobs(near)
		w.boundTo = near.boundTo(w)
		mounts := artifact.Settings(host.ArtifactDir, w.Content.Artifacts)
		generated, err := install.Generate(w.Content, slices.Concat(w.Content.SystemdSettings(), dependencies, pulledIn[name], mounts), w.Extra)
		generated.Service = host.serviceOf(w)
		w.Generated = generated
		if !w.unmatched.IsZero() {
			w.Generated = generated.WithoutRestart(w.Content)
		}
		w.invalid = install.ReasonOf(err)
	}
	return wants
}

// holdTriggers notes the triggers whose unit is refused and absent. systemd would not start them.
func holdTriggers(wants map[string]*Want) {
	absent := map[string]bool{}
	for name, w := range wants {
		if !w.refused.IsZero() && w.Content == nil {
			absent[name] = true
		}
	}
	if len(absent) == 0 {
		return
	}
	for _, w := range wants {
		if w.Installable() && absent[w.Content.Triggers()] {
			w.refusedTarget = w.Content.Triggers()
		}
	}
}

func newWant(c Copy, host Host) *Want {
	if c.Content == nil {
		c.keepInstalled(host.Records[c.Name])
	}
	w := &Want{Copy: c, GoalShipped: c.Shipped, original: host.Units.Find(c.Name)}
	err := unitfile.CheckInstallable(c.Name)
	if err == nil && c.Content != nil {
		err = install.Check(c.Name, c.Content)
	}
	w.invalid = install.ReasonOf(err)
	if err != nil || c.Content == nil {
		return w
	}
	// The service template that comes with a socket may be the host's, too.
	for _, f := range c.Content.Files {
		if isDropIn := strings.Contains(f.Path, "/"); !isDropIn {
			w.original = cmp.Or(w.original, host.Units.Find(f.Path))
		}
	}
	switch {
	case host.Units.Transient(c.Name):
		w.displaced = record.Reason{Code: record.HostHasTransientUnit}
	case w.original != "" && !c.Content.TakeOver:
		w.displaced = record.Reason{Code: record.HostHasUnit, Names: []string{w.original}}
	}
	return w
}

// keepInstalled makes a copy ask for what a record has, or for nothing if the record is nil.
func (c *Copy) keepInstalled(r *install.Record) {
	if r == nil {
		c.Content = nil
		c.Shipped = nil
		return
	}
	c.Past = NoPast
	c.Content = r.Content
	c.Extra = r.Extra
	c.Shipped = r.Shipped
	c.Restart = r.Progress.RestartAsked
}

// refuse falls back on what is installed. The goal's Extra still applies: fencing must not wait for a key.
func (w *Want) refuse(reason record.Reason, r *install.Record) {
	if !r.HasFiles() {
		r = nil
	}
	extra := w.Extra
	w.keepInstalled(r)
	w.Extra = extra
	w.refused = reason
}

// asInstalled returns a want that differs in nothing from a record.
func (w Want) asInstalled(r *install.Record) *Want {
	w.keepInstalled(r)
	w.Generated = r.Generated
	return &w
}

// Installable reports whether there is content that may be installed. A nil want has none.
func (w *Want) Installable() bool {
	return w != nil && w.Content != nil && w.invalid.IsZero() && !w.IsDisplaced()
}

// IsDisplaced reports whether a unit of the host's keeps the copy out.
func (w *Want) IsDisplaced() bool { return !w.displaced.IsZero() }

// hold returns why the copy may be neither started nor restarted.
func (w *Want) hold() record.Reason {
	if w.RunOnce && !w.refused.IsZero() {
		return w.refused // The content that stands in may have had its run.
	}
	return w.HoldFor.Or(w.unmatched)
}

// Awaits names a neighbour that keeps the copy from starting, if there is one. A nil want awaits nothing.
func (w *Want) Awaits(isUp func(unit string) bool) record.Reason {
	if w == nil {
		return record.Reason{}
	}
	if len(w.requiredLeaving) > 0 {
		return record.Reason{Code: record.AwaitsUnitStop, Unit: w.requiredLeaving[0]}
	}
	if w.refusedTarget != "" {
		return record.Reason{Code: record.AwaitsUnitInstall, Unit: w.refusedTarget}
	}
	for _, name := range w.boundTo {
		if !isUp(name) {
			return record.Reason{Code: record.AwaitsUnitActive, Unit: name}
		}
	}
	return record.Reason{}
}

// DeservesFreshTry reports whether a want differs enough from the one before that earlier setbacks say nothing of it.
// Either may be nil.
func DeservesFreshTry(old, next *Want) bool {
	hadContent, hasContent := old != nil && old.Content != nil, next != nil && next.Content != nil
	if !hadContent || !hasContent {
		return hadContent != hasContent
	}
	return old.Content.Hash != next.Content.Hash || old.Generated.DropIn != next.Generated.DropIn ||
		!old.HoldFor.Equal(next.HoldFor) || old.original != next.original || old.Stopped != next.Stopped
}
