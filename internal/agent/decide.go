package agent

import (
	"maps"
	"reflect"
	"time"

	"steward/executor"
	"steward/internal/cluster/txn"
	"steward/internal/commits"
	"steward/internal/fence"
	"steward/internal/health"
	"steward/internal/record"
	"steward/internal/wake"
	"steward/manifest"
	"steward/manifest/metadata"
)

// retryEvery is how often the agent tries again what has failed on the host.
const retryEvery = 5 * time.Second

// Identity is what stays the same for as long as stewardd runs.
type Identity struct {
	Name string
	ID   string
	// Hardware is as in [record.Machine].
	Hardware string
	Source   record.Source
	Version  string
	Features record.Features
	// GuardUnit is the guard's unit. It is nil on a lone machine, which fences nothing.
	GuardUnit *manifest.Content
	// JoinedByToken is as in [Config].
	JoinedByToken bool
}

func (i Identity) fences() bool { return i.GuardUnit != nil }

// Standing is how the machine stands with the store.
type Standing int

// The standings.
const (
	// OutOfTouch means that the machine has no lease, or that its last renewal has failed.
	OutOfTouch Standing = iota
	// InTouch means that the store answers.
	InTouch
	// NameTaken means that the cluster knows another host by the machine's name.
	NameTaken
	// AwaitingEarlierBoot means that another boot of the machine has the name, until its fence has been waited out.
	AwaitingEarlierBoot
)

// Refused gives a [Snapshot]'s Standing and Cleared after a join has failed. The refusal is zero if the store gave none.
func Refused(refusal record.Reason) (standing Standing, cleared []string) {
	switch {
	case txn.NameTaken(refusal):
		return NameTaken, nil
	case refusal.Code == record.AwaitsEarlierBoot:
		return AwaitingEarlierBoot, refusal.Names
	}
	return OutOfTouch, nil
}

// Snapshot is all that the agent knows of the world at one moment.
type Snapshot struct {
	Identity
	Standing Standing
	// Cleared names the one-copy units that may run while the machine is AwaitingEarlierBoot.
	Cleared []string
	// Claim is the machine's present one. It is zero while the machine has no lease.
	Claim txn.Claim
	// State has the head and the machine's own lease and assignment. It is nil until they have been read
	// under the claim.
	State *record.State

	Systemd executor.Status
	Checks  map[health.Check]health.Result
	// GuardHasTime says that the guard's deadline is ahead.
	GuardHasTime bool
	// FetchErrors has the reason for each commit that the last fetch could not get.
	FetchErrors map[string]record.Reason
	// ShuttingDown says that the host is shutting down, so that every copy is to stop.
	ShuttingDown bool

	// Done is what earlier decisions on this snapshot have had done.
	Done Done
}

// Done has the outcomes of one pass's requests, each of which is made once.
type Done struct {
	// Commits has nil for a commit that the clone cannot give.
	Commits map[string]*commits.Commit
	// Tried has each write to the host that has been tried. Memory has how it went.
	Tried map[Write]bool
	// Foreign is nil until the host has been searched for units of its own.
	Foreign *[]string
}

// Write is one of the files that the agent writes.
type Write int

// The writes.
const (
	TimeoutsFile Write = iota
	MetadataFile
	AssignmentFile
)

// Memory is what the agent remembers from one decision to the next.
type Memory struct {
	started time.Time
	sync    Sync
	// confirmedBy is the claim under which the store last gave the assignment.
	confirmedBy txn.Claim
	// cleared is the snapshot's Cleared, as of the store's last refusal.
	cleared []string
	head    record.Head
	// seenEpoch and seenUnreadable are as in record.Report.
	seenEpoch, seenUnreadable int64

	// held is the assignment with its content, and disk says how the saved one compares.
	held record.Saved
	disk Disk

	// resumed is what [resumedVersions] gave when stewardd started.
	resumed map[string]record.Version

	resolved   resolution
	foreign    foreignUnits
	expansions map[string]expansion
	health     health.Memory

	// These are what systemd, the guard, metadata.env and the store were last given.
	goal     executor.Goal
	timeouts fence.Timeouts
	exported *metadata.Metadata
	report   record.Report
	// hasFenced says that some unit has been fenced since the host booted.
	hasFenced bool
}

// NewMemory returns the memory of an agent that starts now, given what its last run left on the host:
// the saved assignment, the last report and the guard's timeouts. The last two are zero after a reboot.
func NewMemory(id Identity, saved record.Saved, lastReport record.Report, timeouts fence.Timeouts, now time.Time) Memory {
	if saved.Lone {
		saved.Assignment.Epoch, saved.Assignment.Serial = 0, 0
	}
	m := Memory{started: now, held: saved, timeouts: timeouts, hasFenced: timeouts != nil, report: lastReport}
	// The last report of this boot stands until systemd has been asked, so that a restart changes nothing.
	held := saved.Assignment
	if !held.Exists() || lastReport.Epoch != held.Epoch || lastReport.Serial != held.Serial || lastReport.Fencing != id.fences() {
		m.report = m.situation(Snapshot{Identity: id}).report(false)
	}
	m.health = health.Resume(lastReport)
	m.resumed = resumedVersions(held, lastReport)
	return m
}

// Report is the machine's report as it stands.
func (m Memory) Report() record.Report { return m.report }

// Held is the assignment that the machine follows.
func (m Memory) Held() record.Saved { return m.held }

// Decision is what the agent is to do, in the order of its fields. A field that is nil asks for nothing.
type Decision struct {
	Events []record.Event
	// Rejoin says that the claim is gone, so that the machine must take a new lease.
	Rejoin bool
	// Read names commits to read from the clone.
	Read []string
	// Fetch is what the clone lacks, and Keep what it must not lose.
	Fetch *FetchNeed
	Keep  []string
	// Arm has the stop timeouts that the guard must know before a unit is bound to it.
	Arm fence.Timeouts
	// Export is for metadata.env, which units read when they start.
	Export *metadata.Metadata
	// Goal comes before Save, since nothing that systemd starts needs the disk.
	Goal *executor.Goal
	Save *record.Saved
	// Search has the names to look for among the host's own units.
	Search []string

	// Conclusion is nil if the agent must decide again, once it has the outcome of the requests above.
	Conclusion *Conclusion
}

// Conclusion ends a pass.
type Conclusion struct {
	Checks []health.Check
	// AllowGuard says that renewals of the snapshot's claim may feed the guard.
	AllowGuard bool
	// Report is nil if the last one stands.
	Report *record.Report
	// Stopped says that the host is shutting down, and that no copy is left.
	Stopped bool
	// WakeAt is when time alone changes the decision. It is zero if it never does.
	WakeAt time.Time
}

// Decide says what the agent does next, and what it then remembers. It changes neither argument.
func Decide(s Snapshot, m Memory, now time.Time) (Decision, Memory) {
	var d Decision
	var again wake.Deadline
	if s.State != nil && !s.Claim.HeldIn(s.State) {
		d.Rejoin = true
		s.Claim, s.State = txn.Claim{}, nil
	}
	m, d.Events = m.follow(s, now, &again)

	m = m.noteJobs(s.Systemd, now)
	m = m.noteStarted(s.Systemd)

	if m.resolved.outdated(m) {
		found := m.resolve(s)
		if len(found.unread) > 0 {
			d.Read = found.unread
			return d, m
		}
		m = m.withContents(found)
		d.Fetch, d.Keep = &found.need, found.keep
	}
	var broken []record.Event
	m.expansions, broken = m.expand(s.Name)
	d.Events = append(d.Events, broken...)

	if m.sync != Waiting {
		here := m.situation(s)
		if !here.armed && !s.Done.Tried[TimeoutsFile] {
			d.Arm = here.timeouts
			return d, m
		}
		if m.owesExport() && !s.Done.Tried[MetadataFile] {
			d.Export = new(m.held.Assignment.Metadata)
		}
		goal := executor.Goal{Serial: m.goal.Serial, Copies: here.goal(), Candidates: here.candidates(), Finishing: here.finishing(), Artifacts: here.artifactGoal(), Pairs: here.pairs()}
		if m.goal.Serial == 0 || !reflect.DeepEqual(goal, m.goal) {
			goal.Serial++
			m.goal = goal
			d.Goal = new(m.goal)
		}
	}
	if m.disk != Current && !s.Done.Tried[AssignmentFile] {
		d.Save = new(m.held)
	}
	m.foreign, d.Search = m.searchForeign(s, now, &again)
	if d.Export != nil || d.Save != nil || d.Search != nil {
		return d, m
	}
	d.Conclusion, m = m.conclude(s, now, again)
	return d, m
}

// conclude judges the copies, and says what the guard and the store may be told.
func (m Memory) conclude(s Snapshot, now time.Time, again wake.Deadline) (*Conclusion, Memory) {
	var c Conclusion
	acted := m.goal.Serial != 0 && s.Systemd.Serial == m.goal.Serial
	if acted {
		m.expansions = m.settle(s.Systemd, now, &again)
	}
	if s.Systemd.Serial != 0 {
		var due time.Time
		m.health, c.Checks, due = m.health.Judge(m.subjects(s.Systemd), s.Checks, now)
		again.NoLaterThan(due)
	}
	here := m.situation(s)
	c.AllowGuard = acted && m.sync == Confirmed && here.stoppedWhatItLost()

	// A stop that a reboot could undo is not confirmed.
	report := here.report(acted && m.disk != Outdated)
	// While systemd catches up with a goal, the last complete report is of more use than a partial one.
	worthSending := report.Acted || !m.report.Acted || m.disk == Outdated
	if worthSending && !reflect.DeepEqual(report, m.report) {
		m.report = report
		c.Report = &report
	}
	c.Stopped = s.ShuttingDown && (m.sync == Waiting || report.Acted && len(report.Copies) == 0)

	unarmed := m.sync != Waiting && !here.armed
	if unarmed || m.owesExport() || m.disk != Current || !m.resolved.complete {
		again.NoLaterThan(now.Add(retryEvery))
	}
	c.WakeAt = again.At
	return &c, m
}

// owesExport reports whether metadata.env has yet to get the assignment's metadata.
func (m Memory) owesExport() bool {
	return m.sync.trusted() && (m.exported == nil || !maps.Equal(m.held.Assignment.Metadata, *m.exported))
}
