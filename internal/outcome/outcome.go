package outcome

import (
	"slices"
	"time"

	"steward/internal/record"
)

// These limits keep the record within what etcd takes, however long the names are.
const (
	maxCommits = 200
	maxFaults  = 3
	// troubleRoom is the bytes that all troubles may take, and troubleSize what one takes beside its names.
	troubleRoom = 500 << 10
	troubleSize = 220
)

// Observation is the cluster at one moment.
type Observation struct {
	// Sightings are the troubles that show, the gravest first. One may be listed more than once.
	Sightings []Sighting
	// Busy says that something is under way.
	Busy bool
	// Stuck has the commits that last changed the copies which may never settle.
	Stuck []string
	// Fate says what has become of a trouble that does not show.
	Fate func(record.TroubleID) Fate
	// Loss says whether a trouble that has just begun may come of a machine's loss.
	Loss func(record.TroubleID) Loss
}

// Sighting is a trouble as it shows.
type Sighting struct {
	record.TroubleID
	// Confirmed says that it will not pass by itself.
	Confirmed bool
	// ByAnotherUnit says that a prerequisite, a pilot or a neighbour withholds the change. That can begin, or come out from
	// behind a shorter wait, at any time until its commit has settled.
	ByAnotherUnit bool
	// Copy is a copy that has it, and Commit the one that the copy or its rollout names. An unplaced unit has neither.
	Copy   record.CopyID
	Commit string
}

// Fate is what has become of a trouble that does not show.
type Fate int

// The fates.
const (
	// Undecided means that it may show again.
	Undecided Fate = iota
	// Retrying means that the same content is being tried again.
	Retrying
	// Mended means that the same content is well.
	Mended
	// Ended means that it is over, and that the content may not be the same.
	Ended
)

// Loss is how far a machine's loss explains a trouble.
type Loss int

// The degrees.
const (
	NoLoss Loss = iota
	// PossibleLoss explains the trouble unless a commit that has not settled does.
	PossibleLoss
	CertainLoss
)

// Blame says which commit has brought a trouble. The zero value says that none is known to have.
type Blame struct {
	// Culprit is the commit, and Author the serial of its acceptance, if the record has that.
	Culprit string
	Author  int64
	// Overtook says that it replaced a version of the unit which had not settled, and so never will.
	Overtook bool
}

// Inquiry finds the commit that has brought a new trouble, among those of a record.
type Inquiry func(record.Outcomes, Sighting) Blame

// TakeAtFaceValue is the inquiry of a reader that does not search the history. It blames the commit that a
// sighting names, if that may be at fault.
func TakeAtFaceValue(o record.Outcomes, s Sighting) Blame {
	author := acceptanceOf(o, s.Commit)
	if s.Kind.OfRollout() || author.Serial != 0 && !author.Settled {
		return Blame{Culprit: s.Commit, Author: author.Serial, Overtook: true}
	}
	return Blame{}
}

// Adopt returns the record with the accepted commit as its latest, where another leader has left that out.
func Adopt(o record.Outcomes, accepted string, now time.Time) record.Outcomes {
	if accepted == "" || accepted == o.Latest().Commit {
		return o
	}
	return with(o, record.Acceptance{Commit: accepted, At: now, Adopted: true})
}

// Accept returns the record with a commit that is being accepted. seen is the cluster as the commit finds
// it, together with the first plan for it. It is nil if there is no plan yet.
func Accept(o record.Outcomes, commit string, now time.Time, seen *Observation, inquire Inquiry) record.Outcomes {
	before := o
	o = with(o, record.Acceptance{Commit: commit, At: now})
	if seen == nil {
		return o
	}
	return update{Outcomes: o, before: &before, seen: seen, inquire: inquire}.apply()
}

// Advance returns the record after an observation under its latest commit.
func Advance(o record.Outcomes, seen *Observation, inquire Inquiry) record.Outcomes {
	return update{Outcomes: o, seen: seen, inquire: inquire}.apply()
}

func with(o record.Outcomes, next record.Acceptance) record.Outcomes {
	next.Serial = o.Latest().Serial + 1
	next.At = next.At.UTC().Truncate(time.Second)
	kept := o.Commits[max(0, len(o.Commits)+1-maxCommits):]
	o.Commits = append(slices.Clip(kept), next)
	return o
}

// acceptanceOf finds a commit's last acceptance. It is zero if the record has none.
func acceptanceOf(o record.Outcomes, commit string) record.Acceptance {
	for _, a := range slices.Backward(o.Commits) {
		if a.Commit == commit {
			return a
		}
	}
	return record.Acceptance{}
}

// Unsettled lists the acceptances that have not settled. All settle together, so they are the latest.
func Unsettled(o record.Outcomes) []record.Acceptance {
	first := len(o.Commits)
	for first > 0 && !o.Commits[first-1].Settled {
		first--
	}
	return o.Commits[first:]
}

// update is one observation while it is being entered.
type update struct {
	record.Outcomes
	// before is the record without the commit that is being accepted. It is nil if none is.
	before  *record.Outcomes
	seen    *Observation
	inquire Inquiry
}

func (u update) accepting() bool { return u.before != nil }

func (u update) apply() record.Outcomes {
	showing := make(map[record.TroubleID]Sighting, len(u.seen.Sightings))
	for _, s := range u.seen.Sightings {
		earlier := showing[s.TroubleID]
		s.ByAnotherUnit = s.ByAnotherUnit || earlier.ByAnotherUnit
		if !earlier.Confirmed {
			showing[s.TroubleID] = s
		}
	}

	next := record.Outcomes{Commits: slices.Clone(u.Commits)}
	room := troubleRoom
	var neverRun []record.Trouble
	for _, t := range u.Troubles {
		t.TroubleID = u.presentID(t.TroubleID, showing)
		sighting, shows := showing[t.TroubleID]
		delete(showing, t.TroubleID)
		if shows {
			t = u.seenAgain(t, sighting)
		} else if fate := u.fate(t); fate == Mended || fate == Ended {
			u.end(t, fate, next.Commits)
			if t.Kind == record.TroubleWithheld && fate == Ended {
				neverRun = append(neverRun, t)
			}
			continue
		} else if fate == Retrying && t.Stage == record.Confirmed {
			t.Stage = record.Retried
		}
		next.Troubles = append(next.Troubles, t)
		room -= sizeOf(t.TroubleID)
	}
	for _, t := range neverRun {
		u.endWithheld(t, next.Commits)
	}
	for _, s := range u.seen.Sightings {
		if sighting, isNew := showing[s.TroubleID]; isNew && sizeOf(s.TroubleID) <= room {
			delete(showing, s.TroubleID)
			next.Troubles = append(next.Troubles, u.begin(sighting))
			room -= sizeOf(s.TroubleID)
		}
	}
	u.settle(Unsettled(next))
	return next
}

// presentID is the ID under which a trouble shows now. With no new commit, what is withheld can still become other
// content, as when its copy is placed on a machine with other overlays. It is then no newer for that.
func (u update) presentID(id record.TroubleID, showing map[record.TroubleID]Sighting) record.TroubleID {
	if _, shows := showing[id]; shows || id.Kind != record.TroubleWithheld || u.accepting() {
		return id
	}
	for _, s := range u.seen.Sightings {
		_, isUntaken := showing[s.TroubleID]
		isSuccessor := isUntaken && s.Kind == id.Kind && s.Unit == id.Unit
		if isSuccessor && !slices.ContainsFunc(u.Troubles, func(t record.Trouble) bool { return t.TroubleID == s.TroubleID }) {
			return s.TroubleID
		}
	}
	return id
}

func sizeOf(id record.TroubleID) int { return troubleSize + len(id.Unit) + len(id.Machine) }

// behind is the record with the commits that may be behind a sighting. One that is only being accepted shows
// in the plan, and not yet in anything that machines report.
func (u update) behind(s Sighting) record.Outcomes {
	inPlan := s.Kind == record.TroubleUnplaced || s.Kind == record.TroubleWithheld || s.Kind == record.TroubleUnfetched
	if u.accepting() && !inPlan {
		return *u.before
	}
	return u.Outcomes
}

func (u update) seenAgain(t record.Trouble, s Sighting) record.Trouble {
	if !s.Confirmed {
		return t
	}
	if t.Stage == record.Retried && u.accepting() {
		t.Again = u.before.Latest().Serial // No machine has heard of the new commit yet.
	} else if t.Stage == record.Retried {
		t.Again = u.Latest().Serial
	}
	t.Stage = record.Confirmed
	return t
}

func (u update) fate(t record.Trouble) Fate {
	fate := u.seen.Fate(t.TroubleID)
	// A commit lifts a quarantine, or places a unit, only by changing something.
	changed := t.Kind.OfRollout() && t.Stage == record.Confirmed || fate == Mended && t.Kind == record.TroubleUnplaced
	if u.accepting() && changed {
		return Ended
	}
	return fate
}

// end leaves a fault on the commits that brought a trouble, if it took a later one to end it. Content that
// is well again clears only the commit that brought that content: any other broke it by other means.
func (u update) end(t record.Trouble, fate Fate, commits []record.Acceptance) {
	latest := u.Latest()
	cleared := latest.Serial == t.Since || fate == Mended && t.Culprit != ""
	if t.Origin != record.FromCommit || t.Stage == record.Suspected || cleared {
		return
	}
	fault := record.Fault{Kind: t.Kind, Unit: t.Unit, Culprit: t.Culprit, EndedBy: latest.Commit}
	isWithheld := func(f record.Fault) bool { return f.Kind == record.TroubleWithheld }
	for i, a := range commits {
		if t.BeganWith(a.Serial) && len(a.Faults) < maxFaults && !slices.Contains(a.Faults, fault) {
			commits[i].Faults = append(slices.DeleteFunc(slices.Clone(a.Faults), isWithheld), fault)
		}
	}
}

// endWithheld leaves a fault on the commits that had settled with their change still withheld, now that it will never
// run. Any other fault explains a commit better, and takes the place of this one.
func (u update) endWithheld(t record.Trouble, commits []record.Acceptance) {
	latest := u.Latest()
	if t.Origin != record.FromCommit || latest.Serial == t.Since {
		return
	}
	for i, a := range commits {
		if t.BeganWith(a.Serial) && a.Settled && len(a.Faults) == 0 {
			commits[i].Faults = []record.Fault{{Kind: t.Kind, Unit: t.Unit, EndedBy: latest.Commit}}
		}
	}
}

// begin dates a new trouble, and says what it is put down to.
func (u update) begin(s Sighting) record.Trouble {
	t := record.Trouble{TroubleID: s.TroubleID, Stage: record.Suspected}
	if s.Confirmed {
		t.Stage = record.Confirmed
	}
	o := u.behind(s)
	latest, unsettled := o.Latest(), Unsettled(o)

	switch loss := u.seen.Loss(s.TroubleID); {
	case latest.Serial == 0, latest.Adopted && !latest.Settled && s.Commit != latest.Commit:
		t.Origin = record.Undated
		return t
	case loss == CertainLoss, loss == PossibleLoss && latest.Settled, s.Kind == record.TroubleWithheld && !u.accepting() && (!s.ByAnotherUnit || latest.Settled):
		t.Origin = record.FromElsewhere
		return t
	}

	t.From, t.Since = latest.Serial, latest.Serial
	if s.Kind == record.TroubleWithheld {
		t.Origin, t.From = record.FromCommit, u.firstToAsk(o, s)
		return t
	}
	blame := u.inquire(o, s)
	t.Culprit, t.Author = blame.Culprit, blame.Author
	switch {
	case blame.Culprit != "" && latest.Settled:
		// The commits since the culprit have been live, and keep no fault.
		t.Origin = record.FromCommit
		t.From, t.Since, t.Again = blame.Author, blame.Author, latest.Serial
	case blame.Culprit != "" && !blame.Overtook:
		t.Origin = record.FromCommit
		t.From = max(unsettled[0].Serial, blame.Author)
	case blame.Culprit != "":
		t.Origin = record.FromCommit
		t.From = unsettled[0].Serial
	case s.Kind.OfRollout():
		t.Origin = record.FromRunning
	case latest.Settled:
		t.Origin = record.FromRunning
		t.Author = acceptanceOf(o, s.Commit).Serial
	default:
		t.Origin = record.FromCommit
		t.From = unsettled[0].Serial
	}
	return t
}

// firstToAsk is the serial of the first unsettled commit that may have asked for a change which is withheld. Such a
// change has no culprit, since what keeps it back is another's failure.
func (u update) firstToAsk(o record.Outcomes, s Sighting) int64 {
	first := Unsettled(o)[0].Serial
	if u.accepting() {
		return first
	}
	if blame := u.inquire(o, s); !blame.Overtook {
		return max(first, blame.Author)
	}
	return first
}

// settle marks the acceptances as settled if a wait for them would now come to an end.
func (u update) settle(unsettled []record.Acceptance) {
	stuck := slices.ContainsFunc(unsettled, func(a record.Acceptance) bool { return slices.Contains(u.seen.Stuck, a.Commit) })
	if u.seen.Busy || stuck {
		return
	}
	for i := range unsettled {
		unsettled[i].Settled = true
	}
}
