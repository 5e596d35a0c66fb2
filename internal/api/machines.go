package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"steward/internal/cluster"
	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
)

func (s *Server) machines(r *http.Request) (view.MachineList, error) {
	v := s.viewOrLocal(r.Context())
	return view.MachineList{Machines: v.Machines(), Stale: v.Stale.Value}, nil
}

func (s *Server) machine(r *http.Request) (view.MachineDetail, error) {
	v := s.viewOrLocal(r.Context())
	name, err := resolveMachine(v.State, r.PathValue("machine"), callerOf(r).machine)
	if err != nil {
		return view.MachineDetail{}, err
	}
	detail, known := v.Machine(name)
	switch {
	case known:
		return detail, nil
	case !v.Stale.IsZero():
		return detail, refuse(http.StatusServiceUnavailable, "%s", v.Stale.Value)
	}
	return detail, noSuch("machine", name, v.State.Names())
}

// Patched is the outcome of a patch on steward's own route.
type Patched struct {
	// Notes say which values wait, for a machine that the cluster does not know or for the end of a recovery.
	Notes []string `json:"notes"`
	// Effects is there only if the request has asked for a check.
	Effects Effects `json:"effects,omitempty"`
}

func (s *Server) patchMachines(r *http.Request) (Patched, error) {
	return s.patch(r, "add", "replace", "remove", "reset")
}

func (s *Server) patch(r *http.Request, ops ...string) (patched Patched, err error) {
	body, err := readBody(r, maxBody)
	if err != nil {
		return patched, err
	}
	edits, err := parsePatch(body, ops)
	if err == nil && !callerOf(r).isLocal() {
		err = refuseAllButWords(edits)
	}
	if err == nil && flagged(r, "check") && !flagged(r, "force") {
		err = refuseStateAsMetadata(edits)
	}
	if err != nil {
		return patched, err
	}
	err = s.write(r, func(ctx context.Context) error {
		return s.Store.UpdateOverrides(ctx, func(state *record.State) (map[string]record.Override, error) {
			next, err := s.overridesAfter(state, edits, callerOf(r))
			commandOf(r).describePatch(state, edits, callerOf(r).machine, flagged(r, "force"))
			if callerOf(r).isJoined {
				commandOf(r).Routine = true // It must not be able to push operators' commands out of the history.
			}
			if err == nil && flagged(r, "check") {
				patched.Effects, err = s.checkEffects(ctx, state, next, flagged(r, "force"))
			}
			patched.Notes = []string{}
			for name, override := range next {
				if _, known := state.Machines[name]; !known && len(override.Values) > 0 {
					patched.Notes = append(patched.Notes, fmt.Sprintf("%q has not joined, so the values wait for it%s", name, didYouMean(name, state.Names())))
				}
			}
			slices.Sort(patched.Notes)
			if state.Head.Recovering && len(changedMachines(state, withOverrides(state, next), next)) > 0 {
				patched.Notes = append(patched.Notes, "the store is recovering, so this takes effect at `stewardd resume`")
			}
			return next, err
		})
	})
	return patched, err
}

// overridesAfter is [applyEdits] within what the caller may change.
func (s *Server) overridesAfter(state *record.State, edits []edit, by caller) (map[string]record.Override, error) {
	if !by.isJoined {
		return applyEdits(state, edits, by.machine, s.now())
	}
	edits, err := ownEdits(state, edits, by.machine)
	if err != nil {
		return nil, err
	}
	next, err := applyEdits(state, edits, by.machine, s.now())
	if err != nil {
		return nil, err
	}
	return next, checkOwnSize(next[by.machine])
}

// Forgotten is the outcome of forgetting a machine.
type Forgotten struct {
	Machine string `json:"machine"`
	// Released are the one-copy units that it may have been running, and that now start elsewhere.
	Released []string `json:"released"`
}

func (s *Server) forget(v *view.View, r *http.Request) (forgotten Forgotten, err error) {
	forgotten.Machine, err = resolveMachine(v.State, r.PathValue("machine"), callerOf(r).machine)
	if err != nil {
		return forgotten, err
	}
	if unit, why := v.StillRunning(forgotten.Machine); !why.IsZero() && !flagged(r, "force") {
		return forgotten, refuse(http.StatusConflict, "%s may still be running: %s; wait, or give --force if you know that the host is off", unit, words.Sentence(why))
	}
	err = s.write(r, func(ctx context.Context) error {
		forgotten.Released, err = s.Store.Forget(ctx, forgotten.Machine)
		if errors.Is(err, cluster.ErrUnknownMachine) {
			return noSuch("machine", forgotten.Machine, v.State.Names())
		}
		return err
	})
	return forgotten, err
}
