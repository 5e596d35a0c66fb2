package api

import (
	"net/http"
	"slices"

	"steward/internal/view"
)

// fleetRoutes serves fleet's HTTP API, as far as it reads or changes metadata.
func (s *Server) fleetRoutes(mux *http.ServeMux) {
	mux.Handle("GET /fleet/v1/machines", reading(s, func(v *view.View, _ *http.Request) (map[string][]view.FleetMachine, error) {
		return map[string][]view.FleetMachine{"machines": v.FleetMachines()}, nil
	}))
	mux.Handle("PATCH /fleet/v1/machines", answer(func(r *http.Request) (nothing, error) {
		_, err := s.patch(r, "add", "replace", "remove")
		return nothing{}, err
	}))
	mux.Handle("GET /fleet/v1/units", reading(s, func(v *view.View, _ *http.Request) (map[string][]view.FleetUnit, error) {
		return map[string][]view.FleetUnit{"units": v.FleetUnits("")}, nil
	}))
	mux.Handle("GET /fleet/v1/units/{unit}", reading(s, func(v *view.View, r *http.Request) (view.FleetUnit, error) {
		return first(v.FleetUnits(r.PathValue("unit")), r.PathValue("unit"))
	}))
	mux.Handle("GET /fleet/v1/state", reading(s, func(v *view.View, r *http.Request) (map[string][]view.FleetState, error) {
		return map[string][]view.FleetState{"states": fleetStates(v, r.FormValue("unitName"), r.FormValue("machineID"))}, nil
	}))
	mux.Handle("GET /fleet/v1/state/{unit}", reading(s, func(v *view.View, r *http.Request) (view.FleetState, error) {
		return first(fleetStates(v, r.PathValue("unit"), ""), r.PathValue("unit"))
	}))
	throughGit := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Allow", "GET, HEAD")
		fail(w, refuse(http.StatusMethodNotAllowed, "units change through Git: commit the change to the cluster's repository and push it"))
	}
	mux.HandleFunc("PUT /fleet/v1/units/{unit}", throughGit)
	mux.HandleFunc("DELETE /fleet/v1/units/{unit}", throughGit)
}

func fleetStates(v *view.View, unit, machineID string) []view.FleetState {
	return slices.DeleteFunc(v.FleetStates(), func(state view.FleetState) bool {
		return unit != "" && state.Name != unit || machineID != "" && state.MachineID != machineID
	})
}

func first[T view.FleetUnit | view.FleetState](found []T, unit string) (none T, err error) {
	if len(found) == 0 {
		return none, noSuch("unit", unit, nil)
	}
	return found[0], nil
}
