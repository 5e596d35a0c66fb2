package view

import (
	"cmp"
	"slices"
	"strings"

	"steward/internal/outcome"
	"steward/internal/record"
)

// account is what the record of outcomes holds against one commit.
type account struct {
	// commit may be abbreviated. includes reports whether another is that one or descends from it.
	commit   string
	includes func(later string) bool
	// acceptance is the one that brought the commit.
	acceptance record.Acceptance
	// isOpen says that it is the latest, or has not settled.
	isOpen   bool
	faults   []record.Fault
	troubles map[record.TroubleID]record.Trouble
}

// outcomes is the record as it should now be. pending says that the leader has yet to make it so.
func (v *View) outcomes(copies []Copy, findings []finding) (current record.Outcomes, pending bool) {
	stored := v.State.Outcomes
	current = outcome.Adopt(stored, v.State.Head.Accepted, v.now)
	if v.Repo != nil {
		current = outcome.Advance(current, v.observe(copies, findings), outcome.TakeAtFaceValue)
	}
	kept := v.State.Machines[v.State.Leader()].Features.Has(record.KeepsOutcomes) && v.State.Damage(record.OutcomesKey).IsZero()
	return current, kept && !current.Equal(stored)
}

// accountOf finds the account of a commit that the record's latest includes.
func accountOf(o record.Outcomes, commit string, includes func(string) bool) account {
	a := account{commit: commit, includes: includes, troubles: make(map[record.TroubleID]record.Trouble, len(o.Troubles))}
	for _, t := range o.Troubles {
		a.troubles[t.TroubleID] = t
	}
	i := len(o.Commits) - 1
	for i > 0 && !a.is(o.Commits[i].Commit) && includes(o.Commits[i-1].Commit) {
		i--
	}
	a.acceptance = o.Commits[i]
	a.isOpen = i == len(o.Commits)-1 || !a.acceptance.Settled
	a.faults = a.acceptance.Faults
	// Where the record has a gap, the commit may have been accepted long before.
	if afterGap := a.acceptance.Adopted || i == 0 && a.acceptance.Serial > 1; afterGap && !a.is(a.acceptance.Commit) {
		a.faults = faultsOf(o, commit)
	}
	return a
}

// faultsOf lists the faults that name a commit, without a look at the history.
func faultsOf(o record.Outcomes, commit string) []record.Fault {
	for _, a := range slices.Backward(o.Commits) {
		isCulprit := slices.ContainsFunc(a.Faults, func(f record.Fault) bool { return strings.HasPrefix(f.Culprit, commit) })
		if isCulprit || strings.HasPrefix(a.Commit, commit) {
			return a.Faults
		}
	}
	return nil
}

func (a account) is(id string) bool { return strings.HasPrefix(id, a.commit) }

// answersFor reports whether a finding counts against the commit.
func (a account) answersFor(f finding) bool {
	changedIt := func() bool { return f.commit != "" && a.includes(f.commit) }
	t, recorded := a.troubles[f.trouble]
	switch {
	case f.trouble.Kind == "":
		return f.bearing != consequence && changedIt()
	case !recorded:
		return true // The record has no room for it, so it may be new.
	case t.CountsAgainst(a.acceptance.Serial):
		return true
	case f.isAtGate():
		return false // Only the record tells which commits asked for what is kept back.
	}
	return (f.bearing == stuck || f.bearing == failure && t.Origin == record.Undated) && changedIt()
}

// culprit names the commit at fault for a finding that counts. It is empty if none is known to be.
func (a account) culprit(f finding) string {
	t := a.troubles[f.trouble]
	if t.Origin == record.Undated {
		return f.commit
	}
	return t.Culprit
}

// nameCulprits has each copy in trouble show the commit at fault. Its assignment has the last of that one's push.
func (v *View) nameCulprits(copies []Copy, findings []finding) {
	byTrouble := map[record.TroubleID]string{}
	for _, t := range v.State.Outcomes.Troubles {
		if !t.Kind.OfRollout() && t.Kind != record.TroubleUnfetched {
			byTrouble[t.TroubleID] = t.Culprit
		}
	}
	byCopy := map[record.CopyID]string{}
	for _, f := range findings {
		if culprit := byTrouble[f.trouble]; culprit != "" {
			byCopy[f.copy] = culprit
		}
	}
	for i := range copies {
		copies[i].Commit = cmp.Or(byCopy[copies[i].id()], copies[i].Commit)
	}
}

// faultFinding is a fault as a wait shows it.
func faultFinding(f record.Fault) finding {
	found := finding{verdict: Failed, bearing: failure, reason: record.Reason{Unit: f.Unit, Commit: f.EndedBy}}
	switch f.Kind {
	case record.TroubleRolledBack:
		found.verdict, found.reason.Code = RolledBack, record.WasRolledBack
	case record.TroubleHalted:
		found.verdict, found.reason.Code = Halted, record.WasHalted
	default:
		found.reason.Code, found.reason.Value = record.WasInTrouble, string(f.Kind)
	}
	return found
}
