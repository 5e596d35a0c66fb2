package api

import (
	"fmt"
	"net/http"

	"steward/internal/record"
	"steward/internal/view"
	"steward/manifest"
)

// knownMachine is [resolveMachine] for a machine that must have joined.
func knownMachine(state *record.State, given string, r *http.Request) (string, error) {
	name, err := resolveMachine(state, given, callerOf(r).machine)
	if _, known := state.Machines[name]; err == nil && !known {
		return "", noSuch("machine", name, state.Names())
	}
	return name, err
}

// drain needs no check of what it would strand, since it leaves such units where they are.
func (s *Server) drain(v *view.View, r *http.Request) (drain record.Drain, err error) {
	drain.Machine, err = knownMachine(v.State, r.PathValue("machine"), r)
	if err != nil {
		return drain, err
	}
	drain.Request, err = s.requestOf(r)
	if err != nil {
		return drain, err
	}
	return drain, s.updateMaintenance(r, func(state *record.State) (record.Maintenance, error) {
		return state.Maintenance.WithDrain(drain), needsMaintenance(state, "`state: drained`")
	})
}

func (s *Server) undrain(v *view.View, r *http.Request) (Done, error) {
	name, err := knownMachine(v.State, r.PathValue("machine"), r)
	if err != nil {
		return Done{}, err
	}
	done := Done{name + " takes units again; `stewardd wait` follows the replicas that return"}
	if !v.State.Maintenance.IsDrained(name) {
		done.Message = name + " was not drained"
	}
	if inGit := v.Repo.Machine(v.State.Host(name)).State; inGit != manifest.Active {
		done.Message = fmt.Sprintf("%s is %s in Git, so it takes no units until a commit changes that", name, inGit)
	}
	return done, s.updateMaintenance(r, func(state *record.State) (record.Maintenance, error) {
		return state.Maintenance.WithoutDrain(name), nil
	})
}

func (s *Server) followDrain(w http.ResponseWriter, r *http.Request) {
	state, err := s.read(r.Context())
	if err != nil {
		fail(w, err)
		return
	}
	name, err := knownMachine(state, r.PathValue("machine"), r)
	if err != nil {
		fail(w, err)
		return
	}
	s.follow(w, r, func(v *view.View) view.Effect { return v.Drain(name) })
}

// refuseStateAsMetadata catches a value that is meant to drain or cordon a machine, and that would only label it.
func refuseStateAsMetadata(edits []edit) error {
	for _, e := range edits {
		if e.key != "state" || e.value.Value == nil {
			continue
		}
		switch manifest.MachineState(*e.value.Value) {
		case manifest.Drained:
			return refuse(http.StatusBadRequest, "metadata drains no machine; run `stewardd drain %s`, or give --force if state=drained is only a label", e.machine)
		case manifest.Cordoned:
			return refuse(http.StatusBadRequest, "metadata cordons no machine; push `state: cordoned` in its overlay, or give --force if state=cordoned is only a label")
		}
	}
	return nil
}
