package agent

import (
	"maps"

	"steward/executor"
	"steward/internal/record"
	"steward/manifest"
)

// comparison is the question whether a granted copy's secrets have only been encrypted again. It is asked before
// the rollout reaches the copy, so that its address need not be withdrawn, and for as long as the copy is on trial.
type comparison struct {
	// commit is the accepted one, if that gives the copy other ciphertexts than it is assigned.
	commit string
	// pair is zero if the contents differ in more than their ciphertexts, or if one is not at hand.
	pair executor.Pair
	// changesNothingElse says that the options and the templates' metadata stay as they are, too.
	changesNothingElse bool
	// oldJob and nextJob are the two contents' labels, if they run once.
	oldJob, nextJob string
}

// comparisonFor returns the question for a copy, if there is one. The accepted repository is nil if it is not at hand.
func (f *findings) comparisonFor(c record.Copy, accepted *manifest.Repo, commit string, machine manifest.Machine) (comparison, bool) {
	if c.Phase != record.Run || c.Ciphertexts == "" {
		return comparison{}, false
	}
	if u := accepted.Unit(c.Unit); u != nil {
		if next := accepted.Render(u, machine); next.Traits.Ciphertexts != c.Ciphertexts {
			to := record.Version{Reads: next.Traits.Metadata.Of(machine.Metadata), RunOnce: record.RunOnce{Version: next.Traits.OnceAs}}
			q := compare(executor.Pair{Old: f.contents[c.Hash], Next: &next}, c.Version, to)
			q.commit = commit
			return q, true
		}
	}
	if c.OnTrial() && c.Previous.Ciphertexts != c.Ciphertexts {
		return compare(executor.Pair{Old: f.contents[c.Previous.Hash], Next: f.contents[c.Hash]}, *c.Previous, c.Version), true
	}
	return comparison{}, false
}

func compare(p executor.Pair, from, to record.Version) comparison {
	if p.Old == nil || p.Next == nil || !manifest.SameButForCiphertext(p.Old, p.Next) {
		return comparison{}
	}
	return comparison{
		pair: p, changesNothingElse: manifest.SameOptions(p.Old, p.Next) && maps.Equal(from.Reads, to.Reads),
		oldJob: from.RunOnce.Version, nextJob: to.RunOnce.Version,
	}
}

// hasSamePlaintext reports whether the executor has found the pair's secrets to be the same.
func (q comparison) hasSamePlaintext(status executor.Status) bool {
	return q.pair.Old != nil && status.SamePlaintext[q.pair.ID()]
}

func (q comparison) changesNothing(status executor.Status) bool {
	return q.changesNothingElse && q.hasSamePlaintext(status)
}

// pairs lists the contents whose secrets the executor is to compare.
func (s *situation) pairs() []executor.Pair {
	var pairs []executor.Pair
	for _, c := range s.assignment().Copies {
		if p := s.memory.resolved.comparisons[c.Unit].pair; p.Old != nil {
			pairs = append(pairs, p)
		}
	}
	return pairs
}

// comparisonOf is what the leader is told of a copy's other ciphertexts.
func (s *situation) comparisonOf(unit string) record.Comparison {
	q := s.memory.resolved.comparisons[unit]
	switch {
	case q.changesNothing(s.Systemd):
		return record.Comparison{Commit: q.commit, Same: q.pair.Next.Hash}
	case s.Systemd.Serial == s.memory.goal.Serial:
		return record.Comparison{Commit: q.commit}
	}
	return record.Comparison{}
}

// inheritedRun is the run of a job's version, under the label that it has with its secrets encrypted again.
// It is zero if there is none to inherit.
func (q comparison) inheritedRun(job record.Job, status executor.Status) record.JobRun {
	run := job.Run(q.oldJob)
	if run.Version == "" || !q.hasSamePlaintext(status) {
		return record.JobRun{}
	}
	run.RekeyedFrom, run.Version = q.oldJob, q.nextJob
	return run
}
