package api

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
	"steward/planner/place"
)

// maxPauseText is for who paused and why, together.
const maxPauseText = 1000

// Done says in words what a request has done.
type Done struct {
	Message string `json:"message"`
}

func (s *Server) pause(r *http.Request) (Done, error) {
	query := r.URL.Query()
	pause := &record.Pause{By: callerOf(r).name, Note: strings.TrimSpace(query.Get("reason")), Since: s.now()}
	if callerOf(r).isLocal() {
		pause.By = cmp.Or(query.Get("by"), pause.By)
	}
	if pause.Note == "" || len(pause.By)+len(pause.Note) > maxPauseText {
		return Done{}, refuse(http.StatusBadRequest, "give a reason of up to %d bytes, so that others know when they may resume", maxPauseText)
	}
	length, err := lengthOf(r)
	if err != nil {
		return Done{}, err
	}
	if length > 0 {
		pause.Until = pause.Since.Add(length)
	}
	return Done{words.Sentence(pause.Reason())}, s.updateIntent(r, func(_ record.Head, intent *record.Intent) error {
		intent.Pause = pause
		return nil
	})
}

// approve lets the held commit through. An approval names one commit, so it cannot cover a later push.
func (s *Server) approve(r *http.Request) (done Done, err error) {
	named := strings.ToLower(r.URL.Query().Get("commit"))
	err = s.updateIntent(r, func(head record.Head, intent *record.Intent) error {
		switch {
		case head.Refusal == nil || !head.Refusal.Held:
			return refuse(http.StatusConflict, "no commit is held")
		case !strings.HasPrefix(head.Announced, named):
			return refuse(http.StatusConflict, "the held commit is %s, not %s", words.Short(head.Announced), named)
		case intent.Pause.InForce(s.now()):
			return refuse(http.StatusConflict, "the cluster is %s", words.Sentence(intent.Pause.Reason()))
		}
		for _, hold := range head.Refusal.Reasons {
			if hold.Code == record.ServerTooOld || hold.Code == record.StopsDuringRecovery {
				return refuse(http.StatusConflict, "no approval helps: %s", words.Sentence(hold))
			}
		}
		intent.Approved = head.Announced
		done.Message = "commit " + words.Short(head.Announced) + " approved"
		return nil
	})
	return done, err
}

func (s *Server) restart(v *view.View, r *http.Request) (Done, error) {
	name, err := resolveUnit(v, r.PathValue("unit"))
	if err != nil {
		return Done{}, err
	}
	placed := placementsOf(v, name)
	if len(placed) == 0 {
		return Done{}, notPlaced(name)
	}
	placed = withoutStopped(v, placed)
	if len(placed) == 0 {
		return Done{}, refuse(http.StatusConflict, "%s is stopped; `stewardd status` says why, and `stewardd start` ends a stop", name)
	}
	for _, p := range placed {
		if p.Spec.IsJob() && !p.Spec.Launched() && v.State.Alive(p.Machine) && !v.State.Machines[p.Machine].Features.Has(record.RunsJobs) {
			return Done{}, tooOldToRunJobs(p.Machine)
		}
	}
	done := Done{fmt.Sprintf("restarting %s (copies: %d); follow it with `stewardd wait`", name, len(placed))}
	return done, s.requestRestart(r, name)
}

// placementsOf lists the copies of a unit, of a template, or of one machine's instance of a global.
func placementsOf(v *view.View, name string) []place.Placement {
	var placed []place.Placement
	for _, p := range v.Next.Plan.Placements {
		if p.Unit == name || p.Spec.Name == name || p.Spec.Template == name {
			placed = append(placed, p)
		}
	}
	return placed
}

func notPlaced(name string) error {
	return refuse(http.StatusConflict, "%s is not placed; see `stewardd why %[1]s`", name)
}

func (s *Server) requestRestart(r *http.Request, name string) error {
	return s.updateIntent(r, func(_ record.Head, intent *record.Intent) error {
		if !slices.Contains(intent.Restarts, name) {
			intent.Restarts = append(intent.Restarts, name)
		}
		return nil
	})
}
