package api

import (
	"context"
	"net/http"

	"steward/internal/cluster"
	"steward/internal/record"
	"steward/internal/view"
)

// Revoked is the outcome of revoking a machine.
type Revoked struct {
	Machine string `json:"machine"`
	// Token names the one that admitted it, if that still admits hosts.
	Token string `json:"token,omitempty"`
}

func (s *Server) revoke(v *view.View, r *http.Request) (revoked Revoked, err error) {
	name := r.PathValue("machine")
	if !v.State.IsEnrolled(name) {
		name, err = resolveMachine(v.State, name, callerOf(r).machine)
		if err != nil {
			return revoked, err
		}
	}
	var e record.Enrolment
	err = s.write(r, func(ctx context.Context) error {
		return s.Store.UpdateEnrolments(ctx, cluster.EnrolmentScope(name), func(state *record.State) (record.EnrolmentChanges, error) {
			_, isKnown := state.Machines[name]
			e = state.Enrolments[name]
			switch {
			case e.IsRevoked():
				return nil, nil
			case state.IsEnrolled(name):
				e.Revoked = s.now()
				return record.EnrolmentChanges{name: &e}, nil
			case isKnown:
				return nil, errNotJoined(name)
			}
			return nil, noSuch("machine", name, v.State.Names())
		})
	})
	if err != nil {
		return revoked, err
	}
	revoked.Machine = name
	if state, err := s.readScope(r.Context(), cluster.TokenScope(e.Token)); err == nil {
		if t := state.Tokens[e.Token]; t.Role == record.MachineRole && !t.Expired(s.now()) && !t.Created.After(e.Created) {
			revoked.Token = e.Token
		}
	}
	return revoked, nil
}

func errNotJoined(name string) error {
	return refuse(http.StatusConflict, "%s did not join by token, so it cannot be shut out alone; change the cluster key on the other hosts with `stewardd keygen --add` or, with an external etcd, its credentials there", name)
}
