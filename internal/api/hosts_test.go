package api

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"steward/internal/cluster"
	"steward/internal/clusterkey"
	"steward/internal/enrol"
	"steward/internal/record"
)

func (k *keeper) UpdateEnrolments(_ context.Context, _ cluster.Scope, change func(*record.State) (record.EnrolmentChanges, error)) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	changes, err := change(k.state)
	if err != nil {
		return err
	}
	for name, e := range changes {
		k.state.Enrolments[name] = *e
	}
	return nil
}

func newRegistrar(t *testing.T) (*keeper, *Server) {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "key")
	if err := clusterkey.Generate(path); err != nil {
		t.Fatal(err)
	}
	key, _ := clusterkey.Load(path)
	memory, err := enrol.OpenMemory(dir, key, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	k, s := newKeeper()
	s.Registrar = NewRegistrar(key, memory)
	return k, s
}

// asHost adds to each request the proof of a host with a new key.
func asHost(s *Server, name string) func(http.Handler) http.Handler {
	_, private, _ := ed25519.GenerateKey(nil)
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.Header.Set(enrol.ProofHeader, enrol.Prove(name, private, s.Registrar.key.Certificate()))
			next.ServeHTTP(w, r)
		})
	}
}

const enrolRequest = "POST " + enrol.Path + " {}"

func TestEveryRouteAgainstAJoinedHost(t *testing.T) {
	k, s := newRegistrar(t)
	bearer, host, impostor := create(t, s, "m?role=machine"), asHost(s, "h"), asHost(s, "h")
	if code, body := ask(host(s.TokenHandler()), enrolRequest, bearer); code != http.StatusOK {
		t.Fatalf("%d %s", code, body)
	}
	routes := s.mux(func(r route) http.HandlerFunc { return s.asJoinedHost(r.pattern, succeed) })
	open := []string{"GET /v1/status", "GET /v1/units/{unit}/why", "GET /v1/wait", "GET /v1/tip", "PATCH /v1/machines"}
	for _, r := range s.routes() {
		request := regexp.MustCompile(`\{.*?\}`).ReplaceAllString(r.pattern, "x")
		if code, body := ask(host(routes), request, ""); (code == http.StatusOK) != slices.Contains(open, r.pattern) {
			t.Errorf("%s: %d %s", r.pattern, code, body)
		}
		for who, handler := range map[string]http.Handler{"another key": impostor(s.TokenHandler()), "the machine token": s.TokenHandler()} {
			if code, body := ask(handler, request, bearer); code != http.StatusForbidden {
				t.Errorf("%s with %s: %d %s", r.pattern, who, code, body)
			}
		}
	}

	stream := s.asJoinedHost("GET /v1/wait", answer(func(r *http.Request) (nothing, error) {
		k.edit(func() {
			k.state.Enrolments["h"] = record.Enrolment{Key: k.state.Enrolments["h"].Key, Revoked: time.Now()}
		})
		<-r.Context().Done()
		return nothing{}, r.Context().Err()
	}))
	if _, body := ask(host(stream), "GET /v1/wait", ""); !strings.Contains(body, "has been revoked") {
		t.Errorf("an open request ends with %s", body)
	}
}

func TestAdmissionsArePacedAndCanBeRepeated(t *testing.T) {
	k, s := newRegistrar(t)
	synctest.Test(t, func(t *testing.T) {
		bearer, routes := create(t, s, "m?role=machine"), s.TokenHandler()
		var hosts []http.Handler
		for i := range admissionBurst + 2 {
			hosts = append(hosts, asHost(s, fmt.Sprint("h", i))(routes))
			ask(hosts[i], enrolRequest, bearer)
		}
		if code, _ := ask(hosts[admissionBurst], enrolRequest, bearer); code != http.StatusTooManyRequests || len(k.state.Enrolments) != admissionBurst {
			t.Errorf("%d, with %d enrolled", code, len(k.state.Enrolments))
		}
		time.Sleep(time.Second)
		if code, body := ask(hosts[admissionBurst], enrolRequest, bearer); code != http.StatusOK {
			t.Errorf("a second later: %d %s", code, body)
		}
		time.Sleep(24 * time.Hour)
		if _, body := ask(hosts[admissionBurst+1], enrolRequest, bearer); !strings.Contains(body, "expired") {
			t.Errorf("a day later, a new host gets %s", body)
		}
		if code, body := ask(hosts[0], enrolRequest, bearer); code != http.StatusOK {
			t.Errorf("a day later, a host that has lost its answer gets %d %s", code, body)
		}
	})
}

func TestOneHostsRequestsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var limits hostLimits
		began := time.Now()
		for range requestBurst + 10*requestsPerSecond {
			done, _ := limits.begin(t.Context(), "h")
			done()
		}
		if took := time.Since(began); took != 10*time.Second {
			t.Errorf("they took %s", took)
		}
		for i := range maxOpenRequests + 1 {
			if _, err := limits.begin(t.Context(), "h"); (err == nil) != (i < maxOpenRequests) {
				t.Errorf("open request %d: %v", i+1, err)
			}
		}
		if _, err := limits.begin(t.Context(), "other"); err != nil {
			t.Error(err)
		}
	})
}

func TestJoinedHostsOwnValuesAreBounded(t *testing.T) {
	var edits []edit
	for i := range 100 {
		edits = append(edits, edit{machine: "self", key: fmt.Sprint("k", i), value: record.OverrideValue{Value: new(strings.Repeat("x", 100))}})
	}
	_, s := newKeeper()
	by := caller{machine: "h", isJoined: true}
	if next, err := s.overridesAfter(record.NewState(), edits[:10], by); err != nil || !next["h"].Values["k0"].Own {
		t.Errorf("got %+v, %v", next, err)
	}
	if _, err := s.overridesAfter(record.NewState(), edits, by); err == nil {
		t.Error("it takes them all")
	}
}

func TestMachineTokenIsRefused(t *testing.T) {
	k, s := newKeeper()
	refuses := func(query, why string) {
		t.Helper()
		w := httptest.NewRecorder()
		s.Handler().ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/v1/tokens/m?"+query, nil))
		if w.Code == http.StatusOK || !strings.Contains(w.Body.String(), why) {
			t.Errorf("%s: %d %s", query, w.Code, w.Body)
		}
	}
	refuses("role=read&names=a", "give --role machine")
	refuses("role=machine&names=", "no name of a machine")
	refuses("role=machine&names=web-[", "no name of a machine")
	refuses("role=machine&metadata=web", "has no value")
	refuses("role=machine&server=elsewhere", "--server does not go")
	refuses("role=machine&names="+strings.Repeat("a", maxGrantBytes+1), "more than")
	k.state.Machines["b"] = record.Machine{Server: true}
	refuses("role=machine", "server b is too old")
	s.Servers.Endpoints = nil
	refuses("role=machine", "external etcd")
}
