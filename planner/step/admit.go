package step

import (
	"maps"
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
	// ApprovesRemoval is set if it, or another commit since the accepted one, has the trailer that lets it
	// stop most units or strand some.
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
	approved := p.Commit != "" && p.Commit == c.Intent.Approved
	earlier := c.earlierRisks(p)
	if !approved && slices.ContainsFunc(earlier, stands) {
		return earlier
	}

	c.Repo, c.Head.Needs = p.Repo, p.Needs
	f := c.forecast()
	removal := f.removal(p.Baseline)
	var holds []record.Reason
	if !approved && p.RewritesHistory {
		holds = append(holds, record.Reason{Code: record.HistoryRewritten, Commit: c.Head.Accepted})
	}
	if !approved && !p.ApprovesRemoval {
		stranding := f.stranding(p.Baseline, removal, strandedIn(earlier))
		// Where every stop is for want of a place, the stranding says all that there is to say.
		if stranding.IsZero() || removal.stopped > removal.stranded {
			holds = append(holds, removal.massRemoval())
		}
		holds = append(holds, stranding, f.startedHandlers(p.Baseline))
	}
	holds = slices.DeleteFunc(holds, record.Reason.IsZero)
	if len(holds) == 0 && c.Head.Recovering && removal.stopped > 0 {
		return []record.Reason{{Code: record.StopsDuringRecovery, Names: slices.Sorted(maps.Keys(removal.affected))}}
	}
	return holds
}

// stands reports whether a reason holds a commit until it is approved, so that the commit cannot slip
// through because machines have come or gone since. A stranding does not: it ends when there is room.
func stands(hold record.Reason) bool {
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

// earlierRisks lists the risks for which the commit is held already.
func (c Cluster) earlierRisks(p Proposal) []record.Reason {
	if c.Head.Announced != p.Commit || c.Head.Refusal == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.Head.Refusal.Reasons), func(r record.Reason) bool { return !stands(r) && r.Code != record.StrandsUnits })
}

// strandedIn names the units whose stranding is among some risks.
func strandedIn(risks []record.Reason) []string {
	for _, risk := range risks {
		if risk.Code == record.StrandsUnits {
			return risk.Names
		}
	}
	return nil
}
