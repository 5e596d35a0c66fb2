package api

import (
	"net/http"
	"slices"

	"steward/internal/view"
)

// fleetRoutes serves fleet's HTTP API, as far as it reads or changes metadata.
func (s *Server) fleetRoutes() []route {
	return []route{
		{"GET /fleet/v1/machines", readers, reading(s, func(v *view.View, _ *http.Request) (map[string][]view.FleetMachine, error) {
			return map[string][]view.FleetMachine{"machines": v.FleetMachines()}, nil
		})},
		{"PATCH /fleet/v1/machines", operators, answer(func(r *http.Request) (nothing, error) {
			_, err := s.patch(r, "add", "replace", "remove")
			return nothing{}, err
		})},
		{"GET /fleet/v1/units", readers, reading(s, func(v *view.View, _ *http.Request) (map[string][]view.FleetUnit, error) {
			return map[string][]view.FleetUnit{"units": v.FleetUnits("")}, nil
		})},
		{"GET /fleet/v1/units/{unit}", readers, reading(s, func(v *view.View, r *http.Request) (view.FleetUnit, error) {
			return first(v.FleetUnits(r.PathValue("unit")), r.PathValue("unit"))
		})},
		{"GET /fleet/v1/state", readers, reading(s, func(v *view.View, r *http.Request) (map[string][]view.FleetState, error) {
			return map[string][]view.FleetState{"states": fleetStates(v, r.FormValue("unitName"), r.FormValue("machineID"))}, nil
		})},
		{"GET /fleet/v1/state/{unit}", readers, reading(s, func(v *view.View, r *http.Request) (view.FleetState, error) {
			return first(fleetStates(v, r.PathValue("unit"), ""), r.PathValue("unit"))
		})},
		{"PUT /fleet/v1/units/{unit}", readers, throughGit},
		{"DELETE /fleet/v1/units/{unit}", readers, throughGit},
	}
}

func throughGit(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Allow", "GET, HEAD")
	fail(w, refuse(http.StatusMethodNotAllowed, "units change through Git: commit the change to the cluster's repository and push it"))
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
