package step

import (
	"slices"
	"time"

	"steward/internal/record"
	"steward/manifest"
)

// Proposal is a valid commit that is not the accepted one.
type Proposal struct {
	// Commit is its ID. It is empty for a work tree that is only being previewed.
	Commit string
	Repo   *manifest.Repo
	// Needs has the features that a machine must support to read it.
	Needs record.Features
	// ApprovesRemoval is set if its message has the trailer that lets it stop most units.
	ApprovesRemoval bool
	// RewritesHistory is set if commits must be signed, and it does not descend from the accepted one.
	// A signature stays valid for ever, so whoever can push could bring back any old commit.
	RewritesHistory bool
	// Baseline describes what runs now, as the accepted commit has it.
	Baseline Baseline
}

// Admit gives the reasons why a commit must be held. With none, it may be applied. The leader and
// `stewardd plan` both ask here. The cluster's own Repo is not used.
func Admit(c Cluster, p Proposal, now time.Time) []record.Reason {
	if gates := c.gates(p, now); len(gates) > 0 {
		return gates
	}
	if p.Commit != "" && p.Commit == c.Intent.Approved {
		return nil
	}
	if standing := c.standingRisks(p); len(standing) > 0 {
		return standing
	}
	return c.risks(p)
}

// approvable reports whether `stewardd approve` overrules a reason to hold a commit.
func approvable(hold record.Reason) bool {
	return hold.Code == record.HistoryRewritten || hold.Code == record.MassRemoval
}

// gates lists what keeps a commit out even if it is approved.
func (c Cluster) gates(p Proposal, now time.Time) []record.Reason {
	if !c.IntentDamage.IsZero() {
		return []record.Reason{c.IntentDamage} // It may have held a pause.
	}
	if c.Intent.Pause.InForce(now) {
		return []record.Reason{record.Reason{Code: record.ClusterPaused}.Because(c.Intent.Pause.Reason())}
	}
	var reasons []record.Reason
	for i := range c.Members {
		m := &c.Members[i]
		if tooOld := m.TooOld(p.Needs); m.Server && m.Alive && !tooOld.IsZero() {
			reasons = append(reasons, record.Reason{Code: record.ServerTooOld, Machine: m.Host.Name}.Because(tooOld))
		}
	}
	return reasons
}

// standingRisks lists the risks for which the commit is held already. They stand until it is approved,
// so that it cannot slip through because machines have come or gone since.
func (c Cluster) standingRisks(p Proposal) []record.Reason {
	if c.Head.Announced != p.Commit || c.Head.Refusal == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.Head.Refusal.Reasons), func(r record.Reason) bool { return !approvable(r) })
}

// risks lists what makes a commit more likely a slip or an attack than meant.
func (c Cluster) risks(p Proposal) []record.Reason {
	var reasons []record.Reason
	if p.RewritesHistory {
		reasons = append(reasons, record.Reason{Code: record.HistoryRewritten, Commit: c.Head.Accepted})
	}
	if !p.ApprovesRemoval {
		c.Repo, c.Head.Needs = p.Repo, p.Needs
		if removal := c.massRemoval(p.Baseline); !removal.IsZero() {
			reasons = append(reasons, removal)
		}
	}
	return reasons
}
