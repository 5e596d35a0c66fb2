package belief

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"steward/internal/record"
)

const (
	// maxReason is the most that a reason may take when it is stored. The leader repeats reasons in records
	// that hold hundreds, and that the whole cluster depends on.
	maxReason = 2 << 10
	// maxDetail is what is kept of the detail of a longer reason.
	maxDetail = 200
	// maxWord bounds a state, a release or an ID, and maxLabel a hash or a job's version.
	maxWord  = 64
	maxLabel = 256
	// maxEntries bounds a list that has an entry for each unit, and maxFew any other.
	maxEntries = 10_000
	maxFew     = 200
	// maxMetadata is the most that a host's facts, its settings or its last metadata may take when they are stored.
	// The leader repeats them in the record of a failed rollout, and writes no assignment until etcd has taken that.
	maxMetadata = 16 << 10
	// maxHolding has room for the longest name of a unit. The leader keeps a thousand of a machine's past holdings
	// in one record, and writes no assignment until etcd has taken that.
	maxHolding = 640
	// maxWait keeps sums of waits from overflowing.
	maxWait = 365 * 24 * time.Hour
	maxPort = 65535
)

// BoundMachine cuts a joined host's record down to what such a host can truly say.
func BoundMachine(m record.Machine) record.Machine {
	m.Server, m.Listener, m.Tells = false, record.Endpoint{}, nil
	m.ID, m.Boot = clip(m.ID, maxWord), clip(m.Boot, maxWord)
	m.Version = clip(m.Version, maxWord)
	m.Features = first(m.Features, maxFew)
	m.PublicKeys = first(m.PublicKeys, maxFew)
	m.Facts, m.Settings = boundMetadata(m.Facts), boundMetadata(m.Settings)
	m.Problems = each(first(m.Problems, maxFew), boundReason)
	m.FenceDelay = min(max(m.FenceDelay, record.Lease), maxWait)
	m.StopPost = maps.Clone(m.StopPost)
	for unit, wait := range m.StopPost {
		m.StopPost[unit] = min(max(wait, 0), maxWait)
	}
	return m
}

// BoundReport cuts a joined host's report down to what such a host can truly say.
func BoundReport(r record.Report) record.Report {
	r.Problem = boundReason(r.Problem)
	r.Started, r.Foreign, r.Former = first(r.Started, maxEntries), first(r.Foreign, maxEntries), first(r.Former, maxEntries)
	r.Artifacts = each(first(r.Artifacts, maxEntries), func(a record.ArtifactReport) record.ArtifactReport {
		a.Lack = boundReason(a.Lack)
		return a
	})
	r.Copies = each(r.Copies, boundCopy)
	slices.SortStableFunc(r.Copies, func(a, b record.CopyReport) int { return strings.Compare(a.Unit, b.Unit) })
	r.Copies = slices.CompactFunc(r.Copies, func(a, b record.CopyReport) bool { return a.Unit == b.Unit })
	r.Holdings = slices.DeleteFunc(slices.Clone(first(r.Holdings, maxEntries)), isOversized)
	r.Metadata = boundMetadata(r.Metadata)
	maps.DeleteFunc(r.Metadata, record.IsFalseAddress)
	r.Jobs = maps.Clone(r.Jobs)
	for unit, job := range r.Jobs {
		job.Runs, job.Triggered = each(first(job.Runs, maxFew), boundRun), boundTime(job.Triggered)
		r.Jobs[unit] = job
	}
	return r
}

// boundMetadata returns a copy of some metadata, less as many of its longest entries as do not fit.
func boundMetadata[M ~map[string]V, V string | *string](m M) M {
	sizes := map[string]int{}
	for key, value := range m {
		stored, _ := json.Marshal(M{key: value}) // Text can always be encoded.
		sizes[key] = len(stored)
	}
	shortestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(sizes[a], sizes[b]), cmp.Compare(a, b)) }
	kept, room := maps.Clone(m), maxMetadata
	for _, key := range slices.SortedFunc(maps.Keys(m), shortestFirst) {
		room -= sizes[key]
		if room < 0 {
			delete(kept, key)
		}
	}
	return kept
}

func boundCopy(c record.CopyReport) record.CopyReport {
	c.Unit, c.Hash, c.Filling = clip(c.Unit, maxLabel), clip(c.Hash, maxLabel), clip(c.Filling, maxLabel)
	c.Load, c.Active, c.Sub = clip(c.Load, maxWord), clip(c.Active, maxWord), clip(c.Sub, maxWord)
	c.State, c.Health, c.Execution = clip(c.State, maxWord), clip(c.Health, maxWord), clip(c.Execution, maxWord)
	c.Reason, c.Answer.Failure = boundReason(c.Reason), boundReason(c.Answer.Failure)
	c.Runs.LastFailure, c.Runs.Started = boundReason(c.Runs.LastFailure), boundTime(c.Runs.Started)
	if c.Port < 0 || c.Port > maxPort {
		c.Port = 0
	}
	return c
}

func boundRun(run record.JobRun) record.JobRun {
	run.Version, run.RekeyedFrom = clip(run.Version, maxLabel), clip(run.RekeyedFrom, maxLabel)
	run.At = boundTime(run.At)
	return run
}

func isOversized(h record.Holding) bool {
	stored, _ := json.Marshal(h) // Text and numbers can always be encoded.
	return len(stored) > maxHolding
}

// boundTime drops a time that JSON could not hold in every zone.
func boundTime(t time.Time) time.Time {
	if t.Year() < 1900 || t.Year() > 9000 {
		return time.Time{}
	}
	return t
}

// boundReason keeps only the beginning of a reason that is too long.
func boundReason(r record.Reason) record.Reason {
	if r.IsZero() {
		return record.Reason{}
	}
	if stored, err := json.Marshal(r); err == nil && len(stored) <= maxReason {
		return r
	}
	return record.Reason{Code: clip(r.Code, maxWord), Value: clip(r.Value, maxWord), Detail: clip(r.Detail, maxDetail)}
}

func clip[S ~string](text S, limit int) S {
	if len(text) <= limit {
		return text
	}
	return S(strings.ToValidUTF8(string(text[:limit]), ""))
}

func first[S ~[]E, E any](list S, limit int) S { return list[:min(len(list), limit)] }

// each returns a copy of a list in which every element has been through bound.
func each[S ~[]E, E any](list S, bound func(E) E) S {
	list = slices.Clone(list)
	for i := range list {
		list[i] = bound(list[i])
	}
	return list
}
