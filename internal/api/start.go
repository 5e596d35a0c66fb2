package api

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"steward/internal/cluster"
	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
	"steward/planner/place"
)

// Runs is what a start has done. It either ends stops or asks for runs, and answers once those have all ended.
type Runs struct {
	Runs []Run `json:"runs"`
	// Ended are the stops that it has ended. Remaining are those that still keep some of its copies stopped.
	Ended     []record.Stop `json:"ended,omitempty"`
	Remaining []record.Stop `json:"remaining,omitempty"`
}

// Run is the result of one copy's run.
type Run struct {
	record.CopyID
	Succeeded bool `json:"succeeded"`
	// The reason says why it has not succeeded, or is not known to have.
	words.Worded
}

// askedRun is a copy that is asked for a run, as it stood before that.
type askedRun struct {
	record.CopyID
	restart, lease int64
}

// start ends a unit's stop if it has one, and otherwise runs it as a job.
func (s *Server) start(v *view.View, r *http.Request) (Runs, error) {
	which, err := selectionOf(v, r)
	switch {
	case err != nil:
		return Runs{}, err
	case hasStop(v, which):
		return s.endStops(v, r, which)
	case which.Machine != "":
		return Runs{}, refuse(http.StatusConflict, "%s is not stopped; to run a job, leave out --machine", which)
	}
	return s.runJob(v, r, which.Unit)
}

// runJob runs a job where it belongs, and answers when the runs of all its copies have ended.
func (s *Server) runJob(v *view.View, r *http.Request, name string) (Runs, error) {
	name, asked, err := runsToAsk(v, name)
	if err != nil {
		return Runs{}, err
	}
	if err := s.requestRestart(r, name); err != nil {
		return Runs{}, err
	}
	ended := map[record.CopyID]Run{}
	err = s.Store.Await(r.Context(), cluster.Everything, func(state *record.State) (bool, error) {
		for _, a := range asked {
			if _, hasEnded := ended[a.CopyID]; hasEnded {
				continue
			}
			if failure, hasEnded := a.result(state, v.Repo.Unit(a.Unit).Family()); hasEnded {
				ended[a.CopyID] = Run{CopyID: a.CopyID, Succeeded: failure.IsZero(), Worded: words.Of(failure)}
			}
		}
		return len(ended) == len(asked), nil
	})
	if err != nil {
		return Runs{}, fmt.Errorf("the run was asked for, and its result is not known: %w", err)
	}
	return Runs{Runs: slices.SortedFunc(maps.Values(ended), func(a, b Run) int { return strings.Compare(a.Unit+" "+a.Machine, b.Unit+" "+b.Machine) })}, nil
}

func tooOldToRunJobs(machine string) error {
	return refuse(http.StatusConflict, "the stewardd on %s is too old to run a job on request; upgrade it", machine)
}

// runsToAsk finds the copies of a job, or says why they cannot run now. A trigger stands for its service.
func runsToAsk(v *view.View, name string) (job string, asked []askedRun, err error) {
	placed := placementsOf(v, name)
	if len(placed) > 0 && placed[0].Spec.Starts != "" {
		name = startedBy(v, name, placed[0])
		placed = placementsOf(v, name)
	}
	if len(placed) == 0 {
		return "", nil, notPlaced(name)
	}
	for _, p := range placed {
		held, _ := v.State.Assignments[p.Machine].Copy(p.Unit)
		reported := v.State.Reports[p.Machine].Copy(p.Unit)
		switch {
		case !p.Spec.IsJob():
			return "", nil, refuse(http.StatusConflict, "%s is not stopped, and is no job: it is neither a oneshot nor a timer's service; use `stewardd restart %[1]s`", name)
		case p.Spec.Global && !v.State.Alive(p.Machine):
			continue
		case !v.State.Alive(p.Machine) || held.Phase != record.Run || reported.Hash == "":
			return "", nil, refuse(http.StatusConflict, "%s cannot run on %s yet; `stewardd status` says why", p.Unit, p.Machine)
		case !v.State.Machines[p.Machine].Features.Has(record.RunsJobs):
			return "", nil, tooOldToRunJobs(p.Machine)
		case reported.RunUnderWay():
			return "", nil, refuse(http.StatusConflict, "%s is in the middle of a run on %s; start it when that has ended", p.Unit, p.Machine)
		}
		asked = append(asked, askedRun{record.CopyID{Unit: p.Unit, Machine: p.Machine}, held.Restart, v.State.Leases[p.Machine]})
	}
	if len(asked) == 0 {
		return "", nil, refuse(http.StatusConflict, "%s is on no live machine; see `stewardd machines`", name)
	}
	return name, asked, nil
}

// startedBy names the service of a trigger, given one of its copies. A template stands for the template of its
// instances' services, and a global's instance for its own machine's.
func startedBy(v *view.View, name string, p place.Placement) string {
	service := v.Repo.Unit(p.Spec.Starts)
	if name == p.Unit {
		return service.NameOn(p.Machine)
	}
	return cmp.Or(service.Template, service.Name)
}

// result says how the run has ended, or why that will not be known. The failure is zero for a success.
func (a askedRun) result(state *record.State, family string) (failure record.Reason, hasEnded bool) {
	held, _ := state.Assignments[a.Machine].Copy(a.Unit)
	reported := state.Reports[a.Machine].Copy(a.Unit)
	isPassedOn := held.Restart > a.restart
	switch {
	case reported.Answer.Restart > a.restart:
		return reported.Answer.Failure, true
	case state.Leases[a.Machine] != a.lease || !held.Phase.MayRun():
		return record.Reason{Code: record.ResultUnknown, Machine: a.Machine}, true
	case held.Stopped:
		return record.Reason{Code: record.RunStopped}, true
	case isPassedOn && reported.State == record.Blocked && !reported.RunUnderWay() && state.Reports[a.Machine].Serial == state.Assignments[a.Machine].Serial:
		return reported.Reason, true
	case !isPassedOn && len(state.Intent.Restarts) == 0 && hasFailedRollout(state, family):
		return record.Reason{Code: record.RunCalledOff}, true
	}
	return record.Reason{}, false
}

func hasFailedRollout(state *record.State, family string) bool {
	for _, r := range state.Rollouts {
		if r.Phase.Failed() && slices.Contains(r.Families, family) {
			return true
		}
	}
	return false
}
