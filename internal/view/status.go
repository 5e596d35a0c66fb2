package view

import (
	"slices"

	"steward/internal/record"
	"steward/internal/words"
)

// Status is what is, beside what should be.
type Status struct {
	// Commit is the accepted commit, which is the last good one.
	Commit  string  `json:"commit"`
	Subject string  `json:"subject,omitempty"`
	Verdict Verdict `json:"verdict"`
	// Converged says that every unit is placed and is running as Commit has it, and that nothing else is.
	Converged bool `json:"converged"`
	// Notices has what concerns the whole cluster, the gravest first.
	Notices []Notice `json:"notices,omitempty"`
	// Announced is the branch's tip. Refusal says why that is not Commit.
	Announced  string        `json:"announced,omitempty"`
	Refusal    *Refusal      `json:"refusal,omitempty"`
	FetchError string        `json:"fetchError,omitempty"`
	Leader     string        `json:"leader,omitempty"`
	Recovering bool          `json:"recovering,omitempty"`
	Pause      *record.Pause `json:"pause,omitempty"`
	Rollouts   []Rollout     `json:"rollouts"`
	// Drains and Stops are the operators' differences from Git.
	Drains []record.Drain `json:"drains,omitempty"`
	Stops  []record.Stop  `json:"stops,omitempty"`
	// StoreProblem is an alarm of etcd's.
	StoreProblem string `json:"storeProblem,omitempty"`
	// Stale says why only this host is shown, as it last knew itself.
	Stale    string     `json:"stale,omitempty"`
	Machines []Machine  `json:"machines"`
	Units    []Copy     `json:"units"`
	Unplaced []UnitNote `json:"unplaced"`
}

// UnitNote is a reason that concerns one unit.
type UnitNote struct {
	Unit string `json:"unit"`
	words.Worded
}

// NoteOn words a reason that concerns a unit.
func NoteOn(unit string, reason record.Reason) UnitNote { return UnitNote{unit, words.Of(reason)} }

// Problems is a list of reasons as the API gives it.
type Problems struct {
	Sentences []string      `json:"problems,omitempty"`
	Codes     []record.Code `json:"problemCodes,omitempty"`
	// Causes are the reasons themselves. They are not sent.
	Causes []record.Reason `json:"-"`
}

// ProblemsOf words some reasons.
func ProblemsOf(reasons []record.Reason) Problems {
	return Problems{words.Sentences(reasons), words.Codes(reasons), reasons}
}

// Notice is something that concerns the whole cluster.
type Notice struct {
	// Verdict is empty for a warning of what is still to come.
	Verdict Verdict `json:"verdict,omitempty"`
	words.Worded
	Problems
}

// Refusal says why the announced commit is not the accepted one.
type Refusal struct {
	// Held is set for a valid commit that has to wait. Any other is rejected.
	Held bool `json:"held,omitempty"`
	words.Worded
	Problems
}

// RefusalOf describes a head's refusal, or is nil if it has none.
func RefusalOf(head record.Head, clone Clone) *Refusal {
	if head.Refusal == nil {
		return nil
	}
	summary := record.Reason{Code: record.TipRejected, Commit: head.Announced}
	if head.Refusal.Held {
		summary.Code = record.TipHeld
	}
	running := record.Reason{Code: record.StillRunning, Commit: head.Accepted}
	if head.Accepted == "" {
		running = record.Reason{Code: record.NothingAccepted}
	}
	return &Refusal{head.Refusal.Held, words.Of(summary.Because(running)), ProblemsOf(refusalWithQuotes(head, clone))}
}

// Verdict is Held or Rejected.
func (r Refusal) Verdict() Verdict {
	if r.Held {
		return Held
	}
	return Rejected
}

// Notice is the refusal as the status lists it.
func (r Refusal) Notice() Notice { return Notice{r.Verdict(), r.Worded, r.Problems} }

// Status sums the cluster up.
func (v *View) Status() Status {
	head := v.State.Head
	s := Status{
		Commit: head.Accepted, Subject: head.Subject, Announced: head.Announced, Refusal: RefusalOf(head, v.clone),
		FetchError: words.Sentence(head.FetchError), Leader: v.State.Leader(), Recovering: head.Recovering,
		StoreProblem: v.Alarm.Value, Stale: v.Stale.Value, Machines: v.Machines(), Units: v.Copies(), Unplaced: []UnitNote{},
	}
	s.Rollouts = v.rollouts(s.Units)
	s.Drains, s.Stops = v.State.Maintenance.Drains, v.State.Maintenance.Stops
	if v.State.Intent.Pause.InForce(v.now) {
		s.Pause = v.State.Intent.Pause
	}
	for _, u := range v.Next.Plan.Unplaced {
		s.Unplaced = append(s.Unplaced, NoteOn(u.Unit, u.Reason))
	}

	findings := v.findings(s.Units, s.Rollouts)
	v.nameCulprits(s.Units, findings)
	s.Verdict = gravest(findings)
	s.Converged = !slices.ContainsFunc(findings, func(f finding) bool { return f.bearing != circumstance })
	for _, f := range findings {
		if f.verdict.rank() <= NoLeader.rank() {
			s.Notices = append(s.Notices, Notice{f.verdict, words.Of(f.reason), ProblemsOf(f.details)})
		}
	}
	slices.SortStableFunc(s.Notices, func(a, b Notice) int { return a.Verdict.rank() - b.Verdict.rank() })
	if !v.State.Maintenance.IsZero() {
		s.Notices = append(s.Notices, maintenanceNotice(v.State.Maintenance))
	}
	warnings := []record.Reason{v.SpaceWarning, signerWarning(head, v.now), addressWarning(s.Machines)}
	for _, warning := range append(warnings, v.untold()...) {
		if !warning.IsZero() {
			s.Notices = append(s.Notices, Notice{Worded: words.Of(warning)})
		}
	}
	return s
}
