package api

import (
	"net/http"
	"slices"

	"steward/internal/config"
	"steward/internal/enrol"
	"steward/internal/logs"
	"steward/internal/record"
)

// A route is one method and path of the API.
type route struct {
	pattern string
	// roles are those of the tokens that may use it. The socket may use every route.
	roles   []record.Role
	handler http.HandlerFunc
}

var (
	readers    = []record.Role{record.ReadRole, record.OperateRole}
	operators  = []record.Role{record.OperateRole}
	socketOnly []record.Role
)

func (s *Server) routes() []route {
	return slices.Concat([]route{
		{"GET /v1/status", readers, answer(s.status)},
		{"GET /v1/wait", readers, s.wait},
		{"GET /v1/machines", readers, answer(s.machines)},
		{"GET /v1/machines/{machine}", readers, answer(s.machine)},
		{"GET /v1/units/{unit}/why", readers, answer(s.why)},
		{"GET /v1/logs", readers, s.logs},
		{"GET /v1/machines/{machine}/drain", readers, s.followDrain},
		{"GET /v1/units/{unit}/stop", readers, s.followStop},
		{"GET /v1/history", readers, answer(func(r *http.Request) (History, error) { return s.History(r.Context()) })},
		{"GET /v1/events", readers, s.events},
		{"GET /v1/state", readers, answer(s.state)},
		{"POST /v1/contents", readers, s.contents},

		{"POST /v1/sync", operators, answer(s.sync)},
		{"PATCH /v1/machines", operators, answer(s.patchMachines)},
		{"DELETE /v1/machines/{machine}", operators, reading(s, s.forget)},
		{"POST /v1/machines/{machine}/revoke", operators, reading(s, s.revoke)},
		{"POST /v1/machines/{machine}/drain", operators, reading(s, s.drain)},
		{"POST /v1/machines/{machine}/undrain", operators, reading(s, s.undrain)},
		{"POST /v1/units/{unit}/stop", operators, reading(s, s.stop)},
		{"POST /v1/units/{unit}/move", operators, reading(s, s.move)},
		{"POST /v1/rebalance", operators, reading(s, s.rebalance)},
		{"POST /v1/units/{unit}/restart", operators, reading(s, s.restart)},
		{"POST /v1/units/{unit}/promote", operators, reading(s, s.promote)},
		{"POST /v1/units/{unit}/start", operators, reading(s, s.start)},
		{"POST /v1/pause", operators, answer(s.pause)},
		{"POST /v1/resume", operators, answer(s.resume)},
		{"POST /v1/approve", operators, answer(s.approve)},
		{"GET /v1/tokens", operators, answer(s.tokens)},
		{"DELETE /v1/tokens/{name}", operators, answer(s.revokeToken)},

		{"POST /v1/tokens/{name}", socketOnly, answer(s.createToken)},
		{"GET /v1/tip", socketOnly, answer(s.sync)},
		{"GET /v1/config", socketOnly, answer(func(*http.Request) ([]config.Setting, error) { return s.Settings(), nil })},
		{"POST /v1/reclaim", socketOnly, answer(s.reclaim)},
		{"GET /v1/snapshot", socketOnly, s.snapshot},
	}, s.fleetRoutes())
}

// Handler serves the socket, whose clients may do anything that this machine may.
func (s *Server) Handler() http.Handler {
	if s.Upstream != nil {
		return withJSONErrors(s.mux(func(r route) http.HandlerFunc { return s.asLocalCaller(s.onJoinedHost(r)) }))
	}
	return withJSONErrors(s.mux(func(r route) http.HandlerFunc { return s.asLocalCaller(r.handler) }))
}

// TokenHandler serves the network, where each request must show a token, come from a joined host, or answer an ask for logs.
// The connection must have TLS.
func (s *Server) TokenHandler() http.Handler {
	mux := s.mux(func(route route) http.HandlerFunc {
		forTokens, forHosts := s.asTokenHolder(route.roles, route.handler), s.asJoinedHost(route.pattern, route.handler)
		return func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get(enrol.ProofHeader) != "" {
				forHosts(w, r)
			} else {
				forTokens(w, r)
			}
		}
	})
	mux.Handle("POST "+enrol.Path, answer(s.welcome))
	mux.Handle("POST "+logs.AnswerPath+"{id}", &s.inbox)
	return withJSONErrors(mux)
}

// NeedsTLS stands in for [Server.TokenHandler] on a listener that has no TLS.
var NeedsTLS http.Handler = answer(func(*http.Request) (nothing, error) {
	return nothing{}, refuse(http.StatusNotFound, "the API is served only over HTTPS; revoke any token that was sent here, and give stewardd --listen-cert-file")
})

func (s *Server) mux(guarded func(route) http.HandlerFunc) *http.ServeMux {
	mux := http.NewServeMux()
	for _, r := range s.routes() {
		mux.Handle(r.pattern, guarded(s.recorded(r)))
	}
	return mux
}
