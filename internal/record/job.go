package record

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"steward/manifest"
)

const (
	// maxRuns is how many versions of one job are remembered.
	maxRuns = 100
	// maxFormerJobs is how many jobs are remembered that are no longer in the repository or, by a host, on that host.
	maxFormerJobs = 1000
)

// RunOnce says that a version is not to be run again. It is zero for a unit with RunOnce=no.
type RunOnce struct {
	// Version labels what the repository says of the job. It is the same on every machine.
	Version string `json:"version"`
	// NoRetry says that a run which has failed or was interrupted counts too.
	NoRetry bool `json:"noRetry,omitempty"`
}

// Applies reports whether the unit runs once.
func (o RunOnce) Applies() bool { return o.Version != "" }

// JobRun is the latest run of one version of a job that runs once. The zero value stands for none.
type JobRun struct {
	// Version is a [RunOnce.Version].
	Version string `json:"version"`
	// Restart is the Copy.Restart that the run answered.
	Restart int64 `json:"restart,omitempty"`
	// Succeeded is false for a run that is only known to have begun, which is noted only with NoRetry.
	Succeeded bool `json:"succeeded,omitempty"`
	// RekeyedFrom is the version that it has inherited the run from, whose ciphertexts have the same plaintext.
	RekeyedFrom string `json:"rekeyedFrom,omitempty"`
	// At is when it was noted. It decides only what is forgotten first.
	At time.Time `json:"at"`
}

// Supersedes reports whether r says more than another run of the same version, or than none.
func (r JobRun) Supersedes(other JobRun) bool {
	switch {
	case r.Version == "":
		return false
	case r.Version != other.Version:
		return true
	case r.Restart != other.Restart:
		return r.Restart > other.Restart
	case r.Succeeded != other.Succeeded:
		return r.Succeeded
	}
	return r.RekeyedFrom != "" && other.RekeyedFrom == ""
}

// Equal reports whether two runs agree in every field.
func (r JobRun) Equal(other JobRun) bool {
	return r.Version == other.Version && r.Restart == other.Restart && r.Succeeded == other.Succeeded &&
		r.RekeyedFrom == other.RekeyedFrom && r.At.Equal(other.At)
}

// Job is what is remembered of a job that runs once, or of a persistent timer. It only ever gains, so
// what several machines know can be merged in any order.
type Job struct {
	// Runs has one for each version, the oldest first.
	Runs []JobRun `json:"runs,omitempty"`
	// Triggered is when a timer last fired or, if it has not, when it first started.
	Triggered time.Time `json:"triggered,omitzero"`
}

// IsZero reports whether nothing is remembered.
func (j Job) IsZero() bool { return len(j.Runs) == 0 && j.Triggered.IsZero() }

// Equal reports whether two records agree in every field.
func (j Job) Equal(other Job) bool {
	return slices.EqualFunc(j.Runs, other.Runs, JobRun.Equal) && j.Triggered.Equal(other.Triggered)
}

// Run finds a version's run, also one that it had before its secrets were encrypted again.
func (j Job) Run(version string) JobRun {
	rest, ciphertexts, _ := strings.Cut(version, manifest.CiphertextMark)
	if run := j.runAs(version); run.Version != "" || ciphertexts == "" {
		return run
	}
	for _, other := range j.samePlaintext(ciphertexts) {
		if run := j.runAs(rest + manifest.CiphertextMark + other); run.Version != "" {
			run.RekeyedFrom, run.Version = run.Version, version
			return run
		}
	}
	return JobRun{}
}

// samePlaintext lists the digests of ciphertexts that rekeys have shown to have the plaintext of one.
func (j Job) samePlaintext(ciphertexts string) []string {
	same := []string{ciphertexts}
	for i := 0; i < len(same); i++ {
		for _, run := range j.Runs {
			_, from, _ := strings.Cut(run.RekeyedFrom, manifest.CiphertextMark)
			_, to, _ := strings.Cut(run.Version, manifest.CiphertextMark)
			switch {
			case from == same[i] && !slices.Contains(same, to):
				same = append(same, to)
			case to == same[i] && from != "" && !slices.Contains(same, from):
				same = append(same, from)
			}
		}
	}
	return same
}

// runAs finds the run with exactly one label.
func (j Job) runAs(version string) JobRun {
	for _, r := range slices.Backward(j.Runs) {
		if r.Version == version {
			return r
		}
	}
	return JobRun{}
}

// Answers reports whether some run has answered a Copy.Restart, or that is no request at all.
func (j Job) Answers(restart int64) bool {
	return restart == 0 || slices.ContainsFunc(j.Runs, func(r JobRun) bool { return r.Restart >= restart })
}

// With returns all that two records say. It changes neither.
func (j Job) With(other Job) Job {
	if other.Triggered.After(j.Triggered) {
		j.Triggered = other.Triggered
	}
	for _, run := range other.Runs {
		known := j.runAs(run.Version)
		if !run.Supersedes(known) {
			continue
		}
		run.RekeyedFrom = cmp.Or(known.RekeyedFrom, run.RekeyedFrom)
		runs := slices.DeleteFunc(slices.Clone(j.Runs), func(old JobRun) bool { return old.Version == run.Version })
		runs = append(runs, run)
		slices.SortStableFunc(runs, func(a, b JobRun) int { return a.At.Compare(b.At) })
		j.Runs = runs[max(0, len(runs)-maxRuns):]
	}
	return j
}

// lastActive is the time of the latest thing that is remembered.
func (j Job) lastActive() time.Time {
	if len(j.Runs) > 0 {
		return j.Runs[len(j.Runs)-1].At
	}
	return j.Triggered
}

// Jobs is keyed by unit.
type Jobs map[string]Job

// Add merges a record into a unit's. It changes the map, and none of the records that were in it.
func (jobs Jobs) Add(unit string, news Job) {
	if merged := jobs[unit].With(news); !merged.IsZero() {
		jobs[unit] = merged
	}
}

// Clone returns a map that is not nil, and that can change without changing this one.
func (jobs Jobs) Clone() Jobs {
	clone := make(Jobs, len(jobs))
	maps.Copy(clone, jobs)
	return clone
}

// Trim forgets the jobs that have been idle for longest, if too many are no longer current.
func (jobs Jobs) Trim(isCurrent func(unit string) bool) {
	if len(jobs) <= maxFormerJobs {
		return
	}
	former := slices.DeleteFunc(slices.Collect(maps.Keys(jobs)), isCurrent)
	slices.SortFunc(former, func(a, b string) int {
		return cmp.Or(jobs[b].lastActive().Compare(jobs[a].lastActive()), cmp.Compare(a, b))
	})
	for _, unit := range former[min(len(former), maxFormerJobs):] {
		delete(jobs, unit)
	}
}

// JobOrders is what the leader tells a machine of a copy that is a job or a timer.
type JobOrders struct {
	// LastRun is the cluster's run of the copy's version.
	LastRun JobRun `json:"lastRun,omitzero"`
	// Triggered is the cluster's last trigger of a timer, as it stood when the copy was granted.
	Triggered time.Time `json:"triggered,omitzero"`
	// FinishingSince is when the copy's departure began to wait for a run under way. A machine lets the run
	// of a withdrawn copy that has one end by itself.
	FinishingSince time.Time `json:"finishingSince,omitzero"`
	// Overdue says that the departure has waited for too long.
	Overdue bool `json:"overdue,omitempty"`
}

// Equal reports whether two orders agree in every field.
func (o JobOrders) Equal(p JobOrders) bool {
	return o.LastRun.Equal(p.LastRun) && o.Triggered.Equal(p.Triggered) && o.FinishingSince.Equal(p.FinishingSince) && o.Overdue == p.Overdue
}

// Known is what the orders say of the job's past.
func (o JobOrders) Known() Job { return Job{Runs: []JobRun{o.LastRun}, Triggered: o.Triggered} }

// Answer is how the run that an operator asked of a job has ended.
type Answer struct {
	// Restart is the request.
	Restart int64 `json:"restart"`
	// Failure is zero if the run has succeeded.
	Failure Reason `json:"failure,omitzero"`
}

// Equal reports whether two answers say the same.
func (a Answer) Equal(b Answer) bool { return a.Restart == b.Restart && a.Failure.Equal(b.Failure) }

// RunUnderWay reports whether a job's copy is in the middle of a run.
func (r CopyReport) RunUnderWay() bool {
	switch r.Active {
	case "activating":
		return !strings.HasPrefix(r.Sub, "auto-restart")
	case "active", "reloading", "deactivating":
		return r.Sub != "exited"
	}
	return false
}
