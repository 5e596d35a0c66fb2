package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"steward/internal/cluster"
	"steward/internal/record"
	"steward/internal/token"
	"steward/internal/wake"
)

const (
	// recheckEvery is how often the token of an open request is looked up again.
	recheckEvery = 400 * time.Millisecond
	// uncheckedFor is how long a request stays open while its token cannot be looked up. It rides out an election in etcd.
	uncheckedFor = 5 * time.Second
	// useNotedEvery keeps a busy token from causing many writes.
	useNotedEvery = time.Minute
)

// asTokenHolder lets a request through whose token has one of the roles, for as long as the token is valid.
func (s *Server) asTokenHolder(roles []record.Role, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		shown, stored, err := s.authenticate(r)
		if err == nil {
			err = authorize(shown.Name, stored.Role, roles)
		}
		if err != nil {
			fail(w, err)
			return
		}
		s.noteUse(r, shown.Name, stored)
		serveWhile(w, withCaller(r, caller{name: "token " + shown.Name}), next, func(ctx context.Context) error {
			_, err := s.lookUp(ctx, shown)
			return err
		})
	}
}

// serveWhile serves a request for as long as check finds its caller's credentials valid.
func serveWhile(w http.ResponseWriter, r *http.Request, next http.HandlerFunc, check func(context.Context) error) {
	var checking sync.WaitGroup
	defer checking.Wait()
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	checking.Go(func() {
		if why := awaitInvalid(ctx, check); why != nil {
			// A handler that writes to a client which has stopped reading does not heed its context.
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(recheckEvery))
			cancel(why)
		}
	})
	next(w, r.WithContext(ctx))
}

// authenticate finds the token that a request shows. If this machine cannot tell whether that is valid, the status
// is 421, which says that nothing was done and that another machine may do better.
func (s *Server) authenticate(r *http.Request) (token.Token, record.Token, error) {
	scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	shown, err := token.Parse(text)
	if err != nil || !strings.EqualFold(scheme, "Bearer") {
		return token.Token{}, record.Token{}, refuse(http.StatusUnauthorized, `send a token from "stewardd token create" as "Authorization: Bearer TOKEN"`)
	}
	stored, err := s.lookUp(r.Context(), shown)
	return shown, stored, err
}

func (s *Server) lookUp(ctx context.Context, shown token.Token) (record.Token, error) {
	state, err := s.readScope(ctx, cluster.TokenScope(shown.Name))
	if err != nil {
		return record.Token{}, refuse(http.StatusMisdirectedRequest, "%s cannot check the token: %v", s.Name, err)
	}
	return state.Tokens[shown.Name], validate(state, shown, s.now())
}

// validate says why a token is not valid, if it is not.
func validate(state *record.State, shown token.Token, now time.Time) error {
	stored := state.Tokens[shown.Name]
	switch {
	case !shown.Matches(stored):
		return refuse(http.StatusUnauthorized, "the token %q has been revoked, or is not this cluster's; make another with `stewardd token create`", shown.Name)
	case stored.Expired(now):
		return refuse(http.StatusUnauthorized, "the token %q expired at %s; make another with `stewardd token create`", shown.Name, stored.Expires.UTC().Format(time.RFC3339))
	case state.IsRestored():
		return refuse(http.StatusForbidden, "the store has been restored, which may have brought back revoked tokens; on a host, check `stewardd token list`, and then run `stewardd resume`")
	}
	return nil
}

func authorize(name string, role record.Role, allowed []record.Role) error {
	switch {
	case slices.Contains(allowed, role):
		return nil
	case role == record.MachineRole:
		return refuse(http.StatusForbidden, "the token %q only lets hosts join, as their join-token; for commands, make one with --role read or --role operate", name)
	case len(allowed) == 0:
		return refuse(http.StatusForbidden, "no token may do this; run the command on a host, without a token")
	}
	return refuse(http.StatusForbidden, "the token %q has the role %s, and this takes %s", name, role, allowed[0])
}

// awaitInvalid says why, once credentials are no longer known to be valid. It returns nil when ctx ends.
func awaitInvalid(ctx context.Context, check func(context.Context) error) error {
	checked := time.Now()
	for wake.Pause(ctx, recheckEvery) {
		refused, isRefusal := errors.AsType[*Error](check(ctx))
		switch {
		case !isRefusal:
			checked = time.Now()
		case refused.Code != http.StatusMisdirectedRequest:
			return refused
		case time.Since(checked) > uncheckedFor && ctx.Err() == nil:
			return &Error{http.StatusServiceUnavailable, refused.Message} // A 421 would say that nothing has been done.
		}
	}
	return nil
}

func (s *Server) noteUse(r *http.Request, name string, stored record.Token) {
	now := s.now()
	if now.Sub(stored.LastUsed) < useNotedEvery {
		return
	}
	// A store that is full takes no write, and must still answer questions.
	_ = s.updateToken(r, name, func(state *record.State) (*record.Token, error) {
		current, exists := state.Tokens[name]
		if !exists {
			return nil, nil
		}
		current.LastUsed = now
		return &current, nil
	})
}
