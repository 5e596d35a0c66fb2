package api

import (
	"net/http"
	"slices"

	"steward/internal/record"
	"steward/internal/view"
	"steward/manifest/unitfile"
	"steward/planner/place"
)

// maxStops keeps their record far below what etcd takes.
const maxStops = 1000

// selectionOf reads a route's unit, and its query's machine. A unit that the repository has lost can be named for as
// long as it has a stop.
func selectionOf(v *view.View, r *http.Request) (which record.Selection, err error) {
	if machine := r.URL.Query().Get("machine"); r.URL.Query().Has("machine") {
		if which.Machine, err = knownMachine(v.State, machine, r); err != nil {
			return which, err
		}
	}
	given := r.PathValue("unit")
	which.Unit, err = resolveUnit(v, given)
	for _, stop := range v.State.Maintenance.Stops {
		if err != nil && (stop.Unit == given || stop.Unit == given+".service") {
			which.Unit, err = stop.Unit, nil
		}
	}
	return which, err
}

func idOf(p place.Placement) record.CopyID { return record.CopyID{Unit: p.Unit, Machine: p.Machine} }

// selected lists the places of some copies, or says why there is none.
func selected(v *view.View, which record.Selection) ([]place.Placement, error) {
	placed := placementsOf(v, which.Unit)
	if len(placed) == 0 {
		return nil, notPlaced(which.Unit)
	}
	placed = slices.DeleteFunc(placed, func(p place.Placement) bool { return !which.Has(idOf(p)) })
	if len(placed) == 0 {
		return nil, refuse(http.StatusConflict, "%s does not belong on %s; see `stewardd why %[1]s`", which.Unit, which.Machine)
	}
	return placed, nil
}

func withoutStopped(v *view.View, placed []place.Placement) []place.Placement {
	return slices.DeleteFunc(slices.Clone(placed), func(p place.Placement) bool { return !v.Next.Stopped[idOf(p)].IsZero() })
}

func (s *Server) stop(v *view.View, r *http.Request) (stop record.Stop, err error) {
	if stop.Request, err = s.requestOf(r); err != nil {
		return stop, err
	}
	if stop.Until.IsZero() {
		return stop, refuse(http.StatusBadRequest, "say how long the stop may last, as in --for 2h; to stop a unit for good, push State=loaded")
	}
	if stop.Selection, err = selectionOf(v, r); err != nil {
		return stop, err
	}
	if _, err := selected(v, stop.Selection); err != nil {
		return stop, err
	}
	if unitfile.KindOf(stop.Unit) == unitfile.Slice {
		return stop, refuse(http.StatusConflict, "%s is a slice, which runs nothing itself; stop its members", stop.Unit)
	}
	return stop, s.updateMaintenance(r, func(state *record.State) (record.Maintenance, error) {
		next := state.Maintenance.WithStop(stop)
		if len(next.Stops) > maxStops {
			return next, refuse(http.StatusConflict, "%d stops are in force already; end some, or stop a template in place of its instances", maxStops)
		}
		return next, needsMaintenance(state, "State=loaded")
	})
}

func (s *Server) followStop(w http.ResponseWriter, r *http.Request) {
	v, err := s.view(r.Context())
	if err != nil {
		fail(w, err)
		return
	}
	which, err := selectionOf(v, r)
	if err != nil {
		fail(w, err)
		return
	}
	s.follow(w, r, func(v *view.View) view.Effect { return v.Stop(which) })
}

// hasStop reports whether a start of some copies is to end a stop, and not to run a job.
func hasStop(v *view.View, which record.Selection) bool {
	for id := range v.Next.Stopped {
		if which.Has(id) {
			return true
		}
	}
	return slices.ContainsFunc(v.State.Maintenance.Stops, func(s record.Stop) bool { return which.Includes(s.Selection) })
}

// endStops ends the stops within a selection. It refuses if there are none, since then only a wider one, or that of
// another unit, keeps the copies stopped.
func (s *Server) endStops(v *view.View, r *http.Request, which record.Selection) (Runs, error) {
	runs := Runs{Runs: []Run{}}
	err := s.updateMaintenance(r, func(state *record.State) (record.Maintenance, error) {
		runs.Ended = slices.DeleteFunc(slices.Clone(state.Maintenance.Stops), func(s record.Stop) bool { return !endsWith(v, which, s) })
		next := state.Maintenance.WithoutStops(runs.Ended)
		runs.Remaining = slices.DeleteFunc(v.StopsOver(which), func(s record.Stop) bool { return endsWith(v, which, s) })
		switch {
		case len(runs.Ended) > 0, !state.Damage(record.MaintenanceKey).IsZero():
			return next, nil
		case len(runs.Remaining) == 0:
			return next, refuse(http.StatusConflict, "%s is stopped until the store's recovery ends; see `stewardd status`", which)
		}
		return next, refuse(http.StatusConflict, "%s is stopped as part of another stop; end that with `%s`", which, StartCommand(runs.Remaining[0]))
	})
	return runs, err
}

// endsWith reports whether the start of some copies covers all that a stop names.
func endsWith(v *view.View, which record.Selection, stop record.Stop) bool {
	placed, _ := selected(v, stop.Selection) // A stop may have no copy left.
	return which.Includes(stop.Selection) || len(placed) > 0 && !slices.ContainsFunc(placed, func(p place.Placement) bool { return !which.Has(idOf(p)) })
}

// StartCommand is the command that ends a stop.
func StartCommand(stop record.Stop) string {
	if stop.Machine == "" {
		return "stewardd start " + stop.Unit
	}
	return "stewardd start " + stop.Unit + " --machine " + stop.Machine
}
