package api

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/time/rate"

	"steward/internal/cluster"
	"steward/internal/clusterkey"
	"steward/internal/enrol"
	"steward/internal/record"
	"steward/manifest/metadata"
)

const (
	// maxOpenRequests is how many requests of one joined host a server has at a time.
	maxOpenRequests = 8
	// A server begins requestBurst of them at once, and then requestsPerSecond. The rest wait.
	requestsPerSecond = 2
	requestBurst      = 20
	// maxOwnBytes is of all the runtime values that a joined host sets for itself, as they are stored.
	maxOwnBytes = 8 << 10
)

// openToHosts has the routes that a server answers for a joined host.
var openToHosts = []string{"GET /v1/status", "GET /v1/units/{unit}/why", "GET /v1/wait", "GET /v1/tip", "PATCH /v1/machines"}

// needsOperator is the answer to all else that a joined host may be asked, or may ask.
func needsOperator(name string) error {
	return refuse(http.StatusForbidden, "%s joined by token, so it has only status, why, wait, its own logs and `meta set self`; "+
		"for more, use a server, or give an operator's token in STEWARD_TOKEN or --token-file", name)
}

// asJoinedHost lets the request of a joined host through, for as long as that is a member.
func (s *Server) asJoinedHost(pattern string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		host, err := s.provenHost(r)
		if err == nil {
			err = s.checkMember(r.Context(), host)
		}
		if err == nil && !slices.Contains(openToHosts, pattern) {
			err = needsOperator(host.Name)
		}
		if err != nil {
			fail(w, err)
			return
		}
		done, err := s.Registrar.hosts.begin(r.Context(), host.Name)
		if err != nil {
			fail(w, err)
			return
		}
		defer done()
		r = withCaller(r, caller{name: userOf(r) + "@" + host.Name, machine: host.Name, isJoined: true})
		serveWhile(w, r, next, func(ctx context.Context) error { return s.checkMember(ctx, host) })
	}
}

// checkMember says why a host is no member, if it is not. As for a token, 421 says that this server cannot tell.
func (s *Server) checkMember(ctx context.Context, host clusterkey.Joined) error {
	state, err := s.readScope(ctx, cluster.Scope{record.EnrolmentKind.Of(host.Name)})
	switch {
	case err != nil:
		return refuse(http.StatusMisdirectedRequest, "%s cannot look this host up: %v", s.Name, err)
	case !state.IsEnrolled(host.Name):
		return refuse(http.StatusMisdirectedRequest, "the store has no enrolment of %s", host.Name)
	case !state.Enrolments[host.Name].Admits(host.KeyDigest()), s.Registrar.memory.Bars(host.KeyDigest()):
		return refuse(http.StatusForbidden, "%v", enrol.ShutOut(host.Name))
	}
	return nil
}

// hostLimits keeps any one joined host from taking much of a server. The zero value is ready for use.
type hostLimits struct {
	mu     sync.Mutex
	byName map[string]*hostLimit
}

type hostLimit struct {
	open int
	pace *rate.Limiter
}

// begin waits for a request's turn. The caller must call done once the request has ended.
func (l *hostLimits) begin(ctx context.Context, name string) (done func(), err error) {
	limit, hasRoom := l.reserve(name)
	if !hasRoom {
		return nil, refuse(http.StatusTooManyRequests, "%s has %d requests open, which is the limit for a host that joined by token", name, maxOpenRequests)
	}
	done = func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		limit.open--
	}
	if err := limit.pace.Wait(ctx); err != nil {
		done()
		return nil, err
	}
	return done, nil
}

func (l *hostLimits) reserve(name string) (limit *hostLimit, hasRoom bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byName == nil {
		l.byName = map[string]*hostLimit{}
	}
	if l.byName[name] == nil {
		maps.DeleteFunc(l.byName, func(_ string, other *hostLimit) bool { return other.open == 0 && other.pace.Tokens() >= requestBurst })
		l.byName[name] = &hostLimit{pace: rate.NewLimiter(requestsPerSecond, requestBurst)}
	}
	limit = l.byName[name]
	if limit.open >= maxOpenRequests {
		return nil, false
	}
	limit.open++
	return limit, true
}

// ownEdits confines a joined host's edits to the values that it has set for itself, and marks them as such.
func ownEdits(state *record.State, edits []edit, self string) ([]edit, error) {
	values := state.Override(self).Values
	var own []edit
	for _, e := range edits {
		value, isSet := values[e.key]
		switch {
		case e.machine != "self" && e.machine != self:
			return nil, needsOperator(self)
		case e.key == metadata.RoleKey:
			return nil, refuse(http.StatusForbidden, "%s joined by token, so it cannot change its own roles; do that in Git, on a server, or with an operator's token", self)
		case isSet && !value.Own:
			return nil, refuse(http.StatusForbidden, "an operator has set %q for %s, which joined by token and cannot change that", e.key, self)
		case e.resetsAll():
			own = slices.DeleteFunc(own, func(earlier edit) bool { return !earlier.reset })
			for _, key := range slices.Sorted(maps.Keys(values)) {
				if values[key].Own {
					own = append(own, edit{machine: "self", key: key, reset: true})
				}
			}
		default:
			e.machine = "self"
			e.value.Own = true
			own = append(own, e)
		}
	}
	return own, nil
}

// checkOwnSize bounds what a joined host has set for itself.
func checkOwnSize(override record.Override) error {
	own := maps.Clone(override.Values)
	maps.DeleteFunc(own, func(_ string, v record.OverrideValue) bool { return !v.Own })
	if encoded, _ := json.Marshal(own); len(encoded) > maxOwnBytes {
		return refuse(http.StatusRequestEntityTooLarge, "a host that joined by token can give itself %d KiB of runtime values; reset some", maxOwnBytes>>10)
	}
	return nil
}
