package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"steward/internal/cluster"
	"steward/internal/config"
	"steward/internal/logs"
	"steward/internal/record"
	"steward/internal/token"
	"steward/internal/wake"
	"steward/manifest"
)

const (
	// defaultLast is how many lines are given if nothing else bounds them.
	defaultLast = 100
	// retargetEvery bounds the work of following a unit from machine to machine.
	retargetEvery = 200 * time.Millisecond

	noPort = "no machine has a port on which others could send their logs; give one --listen with HTTPS"
)

// whereabouts is all that says which machines have had a unit.
var whereabouts = cluster.Scope{{Kind: record.MachineKind}, {Kind: record.AliveKind}, {Kind: record.ReportKind}}

// A logsRequest is a request for logs, and the cluster as it was when that came.
type logsRequest struct {
	query record.LogQuery
	// after is as in [logs.Gathering].
	after map[string]time.Time
	// machines is a glob, and is empty for all.
	machines string
	state    *record.State
	// outage says why state has only this machine, if it has.
	outage error
}

// logs sends the lines of a unit's copies, one JSON value a line.
func (s *Server) logs(w http.ResponseWriter, r *http.Request) {
	request, err := s.readLogsRequest(r)
	if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	source := s.gathered(request, noPort)
	if servers := token.ServersOf(request.state, s.Servers); len(servers.Endpoints) > 0 && s.needsRelay(request) {
		source = s.relayed(request, servers, r)
	}
	// After an error the stream ends early, which is how the client learns of it.
	_ = logs.Write(r.Context(), source, w, http.NewResponseController(w).Flush)
}

func (s *Server) readLogsRequest(r *http.Request) (request logsRequest, err error) {
	if s.Journal == nil {
		return request, refuse(http.StatusNotImplemented, "this machine has no journal")
	}
	request.query, err = parseLogQuery(r)
	if err != nil {
		return request, err
	}
	request.after, err = parseAfter(r.URL.Query()["after"])
	if err != nil {
		return request, err
	}
	request.state, request.outage = s.read(r.Context())
	if request.outage != nil {
		request.state = s.Agent.Local()
	}
	request.machines, err = resolveMachine(request.state, r.URL.Query().Get("machine"), callerOf(r).machine)
	if err != nil {
		return request, err
	}
	if len(logs.Targets(request.state, logs.OwnUnits, request.machines)) == 0 {
		return request, orOutage(request.outage, noSuch("machine", request.machines, request.state.Names()))
	}
	request.query.Units, err = resolveLogUnits(r.URL.Query().Get("unit"), request.state, s.clone(request.state.Head).Repo(request.state.Head.Accepted))
	return request, orOutage(request.outage, err)
}

// orOutage puts an error down to the outage, if there is one: the rest of the cluster may have what was asked for.
func orOutage(outage, err error) error {
	if outage != nil && err != nil {
		return outage
	}
	return err
}

func resolveLogUnits(given string, state *record.State, repo *manifest.Repo) ([]string, error) {
	known := logs.Known(state, repo)
	if globs := logs.Resolve(given, known, repo); len(globs) > 0 {
		return globs, nil
	}
	meant := cmp.Or(didYouMean(given, known), didYouMean(given, logs.ShortNames(known)))
	return nil, refuse(http.StatusNotFound, "steward runs no unit %q, and remembers none%s", given, meant)
}

func parseLogQuery(r *http.Request) (query record.LogQuery, err error) {
	values := r.URL.Query()
	query.Follow, query.Failure = flagged(r, "follow"), flagged(r, "failure")
	if values.Has("since") {
		query.Within, err = config.ParseDuration(values.Get("since"))
		if err != nil || query.Within <= 0 {
			return query, refuse(http.StatusBadRequest, "%q is no length of time; write it as in 30m or 2h", values.Get("since"))
		}
	}
	if !values.Has("lines") {
		if query.Failure || query.Within == 0 {
			query.Last = defaultLast
		}
		return query, nil
	}
	query.Last, err = strconv.Atoi(values.Get("lines"))
	if err != nil || query.Last < 0 || query.Last > logs.MaxLast {
		return query, refuse(http.StatusBadRequest, "give a number of lines from 0 to %d; for more, give --since alone", logs.MaxLast)
	}
	if query.Last == 0 {
		query.Within = time.Nanosecond
	}
	return query, nil
}

// parseAfter reads values of the form MACHINE/TIME.
func parseAfter(values []string) (map[string]time.Time, error) {
	after := map[string]time.Time{}
	for _, value := range values {
		machine, text, _ := strings.Cut(value, "/")
		latest, err := time.Parse(time.RFC3339Nano, text)
		if err != nil {
			return nil, refuse(http.StatusBadRequest, "after=%q is not the machine and the time of a line, with a slash between them", value)
		}
		after[machine] = latest
	}
	return after, nil
}

// ownEndpoint is where other machines can reach this one's API. It is zero if they cannot.
func (s *Server) ownEndpoint(state *record.State) record.Endpoint {
	if s.Port.Address != "" {
		return s.Port
	}
	if len(s.Servers.Endpoints) > 0 {
		return record.Endpoint{} // A host is sure to reach only the servers.
	}
	return state.Machines[s.Name].Listener
}

// needsRelay reports whether the request is about other machines, which cannot reach this one.
func (s *Server) needsRelay(request logsRequest) bool {
	isOther := func(t logs.Target) bool { return t.Machine != s.Name }
	mayNeedOthers := request.query.Follow && request.machines != s.Name || slices.ContainsFunc(logs.Targets(request.state, request.query.Units, request.machines), isOther)
	return request.outage == nil && mayNeedOthers && s.ownEndpoint(request.state).Address == ""
}

// gathered asks the machines from here. If they cannot reach this one, unreachable says why.
func (s *Server) gathered(request logsRequest, unreachable string) logs.Source {
	return func(ctx context.Context, into chan<- logs.Entry) error {
		if request.outage != nil {
			if err := logs.Send(ctx, into, logs.Entry{Problem: "only this machine was asked: " + request.outage.Error()}); err != nil {
				return err
			}
		}
		answerTo := s.ownEndpoint(request.state)
		targets, lease := wake.NewLatest[[]logs.Target](nil), wake.NewLatest[int64](nil)
		retarget := func(state *record.State) {
			next := logs.Targets(state, request.query.Units, request.machines)
			for i, t := range next {
				if t.Machine == s.Name {
					next[i].Obstacle = ""
				} else if answerTo.Address == "" && t.Obstacle == "" {
					next[i].Obstacle = unreachable
				}
			}
			lease.Set(state.Leases[s.Name])
			targets.Set(next)
		}
		retarget(request.state)

		var watching sync.WaitGroup
		defer watching.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if request.query.Follow {
			watching.Go(func() {
				_ = s.Store.Await(ctx, whereabouts, func(state *record.State) (bool, error) { // It ends only with ctx.
					if request.outage != nil {
						cancel() // etcd is back. The client asks again, and the whole cluster then answers.
						return true, nil
					}
					retarget(state)
					return !wake.Pause(ctx, retargetEvery), nil
				})
			})
		}
		ask := func(machine string, query record.LogQuery) logs.Source {
			if machine == s.Name {
				return s.Journal(query)
			}
			asked := record.Ask{Query: query, AnswerTo: answerTo, Authorities: s.Servers.Authorities}
			return s.untilRevoked(machine, s.inbox.Ask(s.Store, lease.Get(), machine, asked))
		}
		return logs.Gathering{Query: request.query, After: request.after, Targets: targets.Get, Ask: ask}.Run(ctx, into)
	}
}

// relayed has a machine with a port gather the lines. If none does, this one gives what it can.
func (s *Server) relayed(request logsRequest, servers token.Servers, r *http.Request) logs.Source {
	return func(ctx context.Context, into chan<- logs.Entry) error {
		values := r.URL.Query()
		values.Set("machine", request.machines)
		pass := token.New("logs-"+rand.Text()[:8], servers)
		defer s.Store.Withdraw(context.WithoutCancel(ctx), record.TokenKind.Of(pass.Name)) //nolint:errcheck // It goes with the lease, and nobody has its secret.
		stream, err := s.openWithPass(ctx, pass, request.state.Leases[s.Name], callerOf(r), values)
		if err != nil {
			return s.gathered(request, "no server would relay its logs: "+err.Error())(ctx, into)
		}
		defer stream.Close()
		return logs.From(stream)(ctx, into)
	}
}

// openWithPass asks a server with a token that is made for this one request.
func (s *Server) openWithPass(ctx context.Context, pass token.Token, lease int64, by caller, values url.Values) (io.ReadCloser, error) {
	stored := record.Token{Hash: pass.Hash(), Role: record.ReadRole, By: by.name, Created: s.now(), LastUsed: s.now()}
	if err := s.Store.PutPass(ctx, pass.Name, stored, lease); err != nil {
		return nil, err
	}
	return Client{Token: &pass}.Open(ctx, http.MethodGet, "/v1/logs?"+values.Encode(), nil)
}
