package api

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"steward/internal/cluster"
	"steward/internal/logs"
	"steward/internal/record"
	"steward/internal/view"
)

var errRevoked = errors.New("it has been revoked")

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

// untilRevoked ends a machine's answer with its logs once that machine is revoked. Such an answer shows no
// credentials, so nothing else would close its connection.
func (s *Server) untilRevoked(machine string, answer logs.Source) logs.Source {
	if s.Registrar == nil {
		return answer // A joined host answers only to a server of the embedded etcd.
	}
	return func(ctx context.Context, into chan<- logs.Entry) error {
		var watching sync.WaitGroup
		defer watching.Wait()
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		watching.Go(func() {
			isRevoked := func(state *record.State) (bool, error) { return state.Enrolments[machine].IsRevoked(), nil }
			if s.Store.Await(ctx, cluster.Scope{record.EnrolmentKind.Of(machine)}, isRevoked) == nil {
				cancel(errRevoked)
			}
		})
		err := answer(ctx, into)
		if errors.Is(context.Cause(ctx), errRevoked) {
			return errRevoked
		}
		return err
	}
}
