package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"steward/internal/cluster"
	"steward/internal/record"
	"steward/internal/token"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

// keeper is a store of tokens, and the agent of its machine.
type keeper struct {
	Store
	Agent
	mu     sync.Mutex
	state  *record.State
	outage error
	writes int
}

func newKeeper() (*keeper, *Server) {
	k := &keeper{state: record.NewState()}
	return k, &Server{Name: "a", Store: k, Agent: k, Servers: token.Servers{Endpoints: []record.Endpoint{{Address: "10.0.0.1:2379"}}}}
}

func (k *keeper) JoinError() error { return nil }

func (k *keeper) Read(context.Context, cluster.Scope) (*record.State, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.state.Clone(), k.outage
}

func (k *keeper) UpdateToken(_ context.Context, name string, change func(*record.State) (*record.Token, error)) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	next, err := change(k.state)
	if err != nil {
		return err
	}
	k.writes++
	delete(k.state.Tokens, name)
	delete(k.state.Modified, record.TokenKind.Of(name))
	if next != nil {
		k.state.Tokens[name], k.state.Modified[record.TokenKind.Of(name)] = *next, 1
	}
	return nil
}

func (k *keeper) AddEvents(context.Context, []record.Event, []record.Key) error { return nil }

func (k *keeper) edit(change func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change()
}

// ask makes a request that is written as a method, a path and perhaps a body, with spaces between them.
func ask(handler http.Handler, request, bearer string) (int, string) {
	method, path, _ := strings.Cut(request, " ")
	path, body, _ := strings.Cut(path, " ")
	r, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+bearer)
	handler.ServeHTTP(w, r)
	return w.Code, w.Body.String()
}

func create(t *testing.T, s *Server, nameAndQuery string) string {
	t.Helper()
	code, body := ask(s.Handler(), "POST /v1/tokens/"+nameAndQuery, "")
	var made NewToken
	if err := json.Unmarshal([]byte(body), &made); err != nil || code != http.StatusOK {
		t.Fatalf("%d %s", code, body)
	}
	return made.Token
}

// guarded has the server's routes and guards, with a handler of the test's own behind each.
func guarded(s *Server, handler http.HandlerFunc) http.Handler {
	return s.mux(func(r route) http.HandlerFunc { return s.asTokenHolder(r.roles, handler) })
}

func succeed(http.ResponseWriter, *http.Request) {}

// These lists open a route to a role. One that is in neither is closed to every token.
var (
	openToRead = []string{
		"GET /v1/status", "GET /v1/wait", "GET /v1/machines", "GET /v1/machines/{machine}", "GET /v1/units/{unit}/why",
		"GET /v1/machines/{machine}/drain", "GET /v1/units/{unit}/stop",
		"GET /v1/logs", "GET /v1/history", "GET /v1/events", "GET /v1/state", "POST /v1/contents",
		"GET /fleet/v1/machines", "GET /fleet/v1/units", "GET /fleet/v1/units/{unit}", "GET /fleet/v1/state", "GET /fleet/v1/state/{unit}",
		"PUT /fleet/v1/units/{unit}", "DELETE /fleet/v1/units/{unit}",
	}
	openToOperate = []string{
		"POST /v1/sync", "PATCH /v1/machines", "PATCH /fleet/v1/machines", "DELETE /v1/machines/{machine}", "POST /v1/rebalance",
		"POST /v1/units/{unit}/move", "POST /v1/units/{unit}/restart", "POST /v1/units/{unit}/promote", "POST /v1/units/{unit}/start",
		"POST /v1/machines/{machine}/drain", "POST /v1/machines/{machine}/undrain", "POST /v1/units/{unit}/stop",
		"POST /v1/machines/{machine}/revoke", "POST /v1/pause", "POST /v1/resume", "POST /v1/approve", "GET /v1/tokens", "DELETE /v1/tokens/{name}",
	}
)

func TestEveryRouteAgainstEveryRole(t *testing.T) {
	k, s := newKeeper()
	read, operate, future := create(t, s, "r?role=read"), create(t, s, "o?role=operate"), create(t, s, "f?role=read")
	stored := k.state.Tokens["f"]
	stored.Role = "of-a-later-release"
	k.state.Tokens["f"] = stored
	machine := create(t, s, "m?role=read")
	stored = k.state.Tokens["m"]
	stored.Role = record.MachineRole
	k.state.Tokens["m"] = stored
	stranger := token.New("o", s.Servers).Text()

	for _, r := range s.routes() {
		request := regexp.MustCompile(`\{.*?\}`).ReplaceAllString(r.pattern, "x")
		mayRead := slices.Contains(openToRead, r.pattern)
		for bearer, isOpen := range map[string]bool{read: mayRead, operate: mayRead || slices.Contains(openToOperate, r.pattern), future: false, machine: false} {
			if code, body := ask(guarded(s, succeed), request, bearer); (code == http.StatusOK) != isOpen || !isOpen && code != http.StatusForbidden {
				t.Errorf("%s: %d %s", r.pattern, code, body)
			}
		}
		for _, bearer := range []string{"", "password", stranger, operate[:len(operate)-4]} {
			if code, body := ask(s.TokenHandler(), request, bearer); code != http.StatusUnauthorized {
				t.Errorf("%s without a valid token: %d %s", r.pattern, code, body)
			}
		}
	}
	if code, _ := ask(s.TokenHandler(), "POST /v1/logs/answers/guess", ""); code != http.StatusNotFound {
		t.Errorf("an answer that nobody has asked for gets %d", code)
	}
}

func TestOpenRequestEndsWithItsToken(t *testing.T) {
	for name, c := range map[string]struct {
		end    func(*keeper, *Server)
		within time.Duration
		then   int
		why    string
	}{
		"revoked":   {func(_ *keeper, s *Server) { ask(s.Handler(), "DELETE /v1/tokens/ci", "") }, time.Second, http.StatusUnauthorized, "revoked"},
		"expired":   {func(*keeper, *Server) { time.Sleep(59 * time.Minute) }, time.Second, http.StatusUnauthorized, "expired"},
		"restored":  {func(k *keeper, _ *Server) { k.edit(func() { k.state.Head.Recovering = true }) }, time.Second, http.StatusForbidden, "restored"},
		"unchecked": {func(k *keeper, _ *Server) { k.edit(func() { k.outage = errors.New("no quorum") }) }, 6 * time.Second, http.StatusMisdirectedRequest, "no quorum"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				k, s := newKeeper()
				bearer := create(t, s, "ci?role=read&ttl=1h")
				ended := make(chan struct{})
				stream := guarded(s, answer(func(r *http.Request) (nothing, error) {
					<-r.Context().Done()
					return nothing{}, r.Context().Err()
				}))
				go func() {
					defer close(ended)
					if code, body := ask(stream, "GET /v1/wait", bearer); code == http.StatusMisdirectedRequest || !strings.Contains(body, c.why) {
						t.Errorf("it ends with %d %s", code, body)
					}
				}()
				select {
				case <-ended:
					t.Fatal("it has ended while its token was valid")
				case <-time.After(time.Minute):
				}
				c.end(k, s)
				select {
				case <-ended:
				case <-time.After(c.within):
					t.Errorf("it is open after %s", c.within)
				}
				if code, body := ask(guarded(s, succeed), "GET /v1/status", bearer); code != c.then {
					t.Errorf("the next request gets %d %s", code, body)
				}
			})
		})
	}
}

func TestRevocationEndsAStreamThatNobodyReads(t *testing.T) {
	_, s := newKeeper()
	bearer := create(t, s, "ci?role=read")
	ended := make(chan struct{})
	server := httptest.NewServer(guarded(s, func(w http.ResponseWriter, _ *http.Request) {
		defer close(ended)
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<20))
		}
	}))
	defer server.Close()
	request, _ := http.NewRequest(http.MethodGet, server.URL+"/v1/logs", nil)
	request.Header.Set("Authorization", "Bearer "+bearer)
	response, err := server.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	ask(s.Handler(), "DELETE /v1/tokens/ci", "")
	select {
	case <-ended:
	case <-time.After(time.Minute):
		t.Error("it is still open")
	}
}

func (k *keeper) UpdateOverrides(context.Context, func(*record.State) (map[string]record.Override, error)) error {
	return nil
}

func TestTokenSetsOnlyMetadataThatIsAWord(t *testing.T) {
	_, s := newKeeper()
	bearer := create(t, s, "ci?role=operate")
	for value, isWord := range map[string]bool{
		"": true, "eu-west_1.a": true, "web,cache": true, "fd00::1": true, "zürich": true,
		"a b": false, "a;b": false, "$(id)": false, "`id`": false, `a"b`: false, "a'b": false, "a|b": false, "a}": false, "a>b": false,
	} {
		encoded, _ := json.Marshal(value)
		body := `[{"op":"add","path":"/a/metadata/zone","value":` + string(encoded) + `}]`
		for _, path := range []string{"/v1/machines?force=true", "/fleet/v1/machines"} {
			if code, said := ask(s.TokenHandler(), "PATCH "+path+" "+body, bearer); (code/100 == 2) != isWord {
				t.Errorf("%q with a token on %s: %d %s", value, path, code, said)
			}
			if code, said := ask(s.Handler(), "PATCH "+path+" "+body, ""); code/100 != 2 {
				t.Errorf("%q on the socket: %d %s", value, code, said)
			}
		}
	}
}

func TestContentsAreAskedForAFewAtATime(t *testing.T) {
	_, s := newKeeper()
	s.Source.Repo = "another" // So it renders none.
	server := httptest.NewTLSServer(s.TokenHandler())
	defer server.Close()
	s.Servers.Endpoints = []record.Endpoint{token.ListenerAt(server.Listener.Addr().String(), server.Certificate())}
	bearer := create(t, s, "ci?role=read")
	parsed, _ := token.Parse(bearer)
	longest := record.CopyID{Unit: strings.Repeat("u", unitfile.MaxNameLength), Machine: strings.Repeat("m", metadata.MaxMachineNameLength)}
	copies := slices.Repeat([]record.CopyID{longest}, maxCopyList+1)
	if contents, err := (Client{Token: &parsed}).Contents(t.Context(), copies); err != nil || len(contents) != len(copies) {
		t.Errorf("got %d, %v", len(contents), err)
	}
	if code, _ := ask(s.TokenHandler(), "POST /v1/contents ["+strings.Repeat("{},", maxCopyList)+"{}]", bearer); code != http.StatusBadRequest {
		t.Errorf("too many at once get %d", code)
	}
}

func TestStoreHasTheLastUseAndNoSecret(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, s := newKeeper()
		bearer := create(t, s, "ci?role=read")
		for range 150 {
			ask(guarded(s, succeed), "GET /v1/status", bearer)
			time.Sleep(time.Second)
		}
		if used := k.state.Tokens["ci"].LastUsed; k.writes != 1+3 || time.Since(used) > useNotedEvery {
			t.Errorf("after %d writes, it was last used %s ago", k.writes, time.Since(used))
		}
		_, list := ask(s.Handler(), "GET /v1/tokens", "")
		state, _ := json.Marshal(k.state)
		if hash := k.state.Tokens["ci"].Hash; hash == "" || strings.Contains(list+string(state), hash) {
			t.Errorf("clients are given the hash %q:\n%s\n%s", hash, list, state)
		}
	})
}

func TestBadRequestsForATokenSayWhy(t *testing.T) {
	_, s := newKeeper()
	create(t, s, "ci?role=read")
	for request, want := range map[string]string{
		"POST /v1/tokens/ci?role=operate":             "already",
		"POST /v1/tokens/x":                           "give --role read, --role operate or --role machine",
		"POST /v1/tokens/x?role=admin":                "one of three roles",
		"POST /v1/tokens/x?role=read&ttl=0":           "is no lifetime",
		"POST /v1/tokens/x?role=read&server=https://": "is no server's address",
		"POST /v1/tokens/a%2Fb?role=read":             "a token's name is",
		"DELETE /v1/tokens/cj":                        `did you mean \"ci\"`,
	} {
		if code, body := ask(s.Handler(), request, ""); code/100 != 4 || !strings.Contains(body, want) {
			t.Errorf("%s: %d %s", request, code, body)
		}
	}
}

func TestClientGoesOnOnlyIfNothingWasDone(t *testing.T) {
	const hangsUp = 0
	for _, c := range []struct {
		method string
		first  int
		goesOn bool
	}{
		{http.MethodPost, http.StatusMisdirectedRequest, true}, {http.MethodPost, http.StatusServiceUnavailable, false},
		{http.MethodPost, hangsUp, false}, {http.MethodGet, hangsUp, true},
	} {
		var servers token.Servers
		for _, code := range []int{c.first, http.StatusOK} {
			server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if code == hangsUp {
					panic(http.ErrAbortHandler)
				}
				w.WriteHeader(code)
				_, _ = io.Copy(w, r.Body)
			}))
			defer server.Close()
			servers.Endpoints = append(servers.Endpoints, token.ListenerAt(server.Listener.Addr().String(), server.Certificate()))
		}
		client := Client{Token: new(token.New("ci", servers))}
		if echo, err := Call[int](t.Context(), client, c.method, "/v1/sync", []byte("7")); (echo == 7) != c.goesOn {
			t.Errorf("%+v: it gets %d, %v", c, echo, err)
		}
	}
}
