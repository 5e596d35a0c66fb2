package view

import "slices"

// Tone is how much something matters, wherever it is shown.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Warning Tone = "warning"
	Bad     Tone = "bad"
)

// Verdict answers whether the latest commit is live, and if not, what most stands in its way.
type Verdict string

// The verdicts.
const (
	Stale             Verdict = "stale"
	StoreProblem      Verdict = "store problem"
	Recovering        Verdict = "recovering"
	CannotFetch       Verdict = "cannot fetch"
	Rejected          Verdict = "rejected"
	Held              Verdict = "held"
	RolledBack        Verdict = "rolled back"
	Halted            Verdict = "halted"
	Paused            Verdict = "paused"
	CannotTell        Verdict = "cannot tell"
	NoLeader          Verdict = "no leader"
	NoCommit          Verdict = "no commit"
	KeptBack          Verdict = "kept back"
	AwaitingPromotion Verdict = "awaiting promotion"
	RollingOut        Verdict = "rolling out"
	Failed            Verdict = "failed"
	Stranded          Verdict = "stranded"
	Failing           Verdict = "failing"
	NotConverged      Verdict = "not converged"
	NotAllPlaced      Verdict = "not all placed"
	Skipped           Verdict = "skipped"
	SomeStopped       Verdict = "stopped"
	Live              Verdict = "live"
)

// grade is how a verdict is shown.
type grade struct {
	verdict  Verdict
	tone     Tone
	headline string
}

// grades has the gravest verdict first.
var grades = []grade{
	{Stale, Bad, "Stale"},
	{StoreProblem, Bad, "The store has a problem"},
	{Recovering, Warning, "Recovering"},
	{CannotFetch, Bad, "Cannot fetch"},
	{Rejected, Bad, "The latest commit is rejected"},
	{Held, Warning, "The latest commit is held"},
	{RolledBack, Bad, "Rolled back"},
	{Halted, Bad, "Rollout halted"},
	{Paused, Warning, "Paused"},
	{CannotTell, Warning, "This host cannot tell"},
	{NoLeader, Warning, "No leader"},
	{NoCommit, Warning, "No commit accepted yet"},
	{Failed, Bad, "Some copies have failed"},
	{Stranded, Bad, "Some units are down with their machine"},
	{KeptBack, Bad, "Some units are kept back"},
	{Failing, Bad, "Some copies are failing"},
	{AwaitingPromotion, Warning, "Awaiting promotion"},
	{RollingOut, Warning, "Rolling out"},
	{NotConverged, Warning, "Not converged"},
	{NotAllPlaced, Warning, "Some units are not placed"},
	{Skipped, Warning, "Some units are skipped"},
	{SomeStopped, Warning, "Some units are stopped"},
	{Live, Good, "The latest commit is live"},
}

// Verdicts lists every verdict, the gravest first.
func Verdicts() []Verdict {
	verdicts := make([]Verdict, len(grades))
	for i, g := range grades {
		verdicts[i] = g.verdict
	}
	return verdicts
}

// rank is 0 for the gravest verdict. One that only a later release knows ranks with NotConverged.
func (v Verdict) rank() int {
	if i := slices.IndexFunc(grades, func(g grade) bool { return g.verdict == v }); i >= 0 {
		return i
	}
	return NotConverged.rank()
}

// Tone says how much the verdict matters.
func (v Verdict) Tone() Tone { return grades[v.rank()].tone }

// Headline words the verdict as a heading.
func (v Verdict) Headline() string { return grades[v.rank()].headline }

// gravest is the verdict on some findings. With none, it is Live.
func gravest(findings []finding) Verdict {
	verdict := Live
	for _, f := range findings {
		if f.verdict != verdict && f.verdict.rank() < verdict.rank() {
			verdict = f.verdict
		}
	}
	return verdict
}
