package api

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"steward/internal/record"
)

func (s *settled) AddEvents(_ context.Context, added []record.Event, _ []record.Key) error {
	s.events = append(s.events, added...)
	return errors.New("the quota is full") // No command may fail for that.
}

func (s *settled) UpdateIntent(_ context.Context, change func(record.Head, *record.Intent) error) error {
	return change(s.state.Head, &s.state.Intent)
}

func TestCommandsAreRecordedWithWhoGaveThem(t *testing.T) {
	for _, c := range []struct {
		request, body string
		status        int
		// want is zero for a request that is no command.
		want record.Event
	}{
		{"POST /v1/units/web/restart", "", 200, record.Event{Command: "restart web", Unit: "web@.service"}},
		{"POST /v1/pause?reason=a+freeze%1b&for=2h", "", 200, record.Event{Command: `pause --for 2h --reason "a freeze\x1b"`}},
		{
			"PATCH /v1/machines?force=true", `[{"op":"add","path":"/self/metadata/k","value":"v"},{"op":"reset","path":"/a/metadata/load"}]`, 200,
			record.Event{Command: "meta set a k=v ; meta reset a load --force", Machine: "a"},
		},
		{
			"PATCH /fleet/v1/machines", `[{"op":"add","path":"/b/metadata/load","value":"high","ttl":30}]`, 204,
			record.Event{Command: "meta set b load=high --ttl 30s", Machine: "b", Routine: true},
		},
		{"POST /v1/units/wbe/restart", "", 404, record.Event{}},
		{"POST /v1/approve", "", 409, record.Event{}},
		{"GET /v1/machines", "", 200, record.Event{}},
	} {
		s := newSettled()
		method, path, _ := strings.Cut(c.request, " ")
		request, response := httptest.NewRequest(method, path, strings.NewReader(c.body)), httptest.NewRecorder()
		request.Header.Set(userHeader, "alice")
		(&Server{Name: "a", Store: s, Commits: s, Agent: s}).Handler().ServeHTTP(response, request)

		isWanted := func(got, want record.Event) bool {
			return got.By == "alice@a" && got.Command == want.Command && got.Unit == want.Unit && got.Machine == want.Machine && got.Routine == want.Routine
		}
		want := slices.DeleteFunc([]record.Event{c.want}, func(e record.Event) bool { return e.Command == "" })
		if response.Code != c.status || !slices.EqualFunc(s.events, want, isWanted) {
			t.Errorf("%s: got %d %s and the events %+v", c.request, response.Code, response.Body, s.events)
		}
	}
}

func TestANewRouteIsRecordedWithNothingOfItsOwn(t *testing.T) {
	s := newSettled()
	server, mux := &Server{Store: s, Agent: s}, http.NewServeMux()
	added := server.recorded(route{"DELETE /v1/machines/{machine}/polish", operators, func(_ http.ResponseWriter, r *http.Request) {
		_ = server.updateIntent(r, func(record.Head, *record.Intent) error { return nil })
		if len(s.events) != 1 {
			t.Error("the command is not recorded while it goes on")
		}
	}})
	mux.Handle(added.pattern, added.handler)
	mux.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodDelete, "/v1/machines/b/polish?force=true", nil))
	if len(s.events) != 1 || s.events[0].Command != "unpolish b --force" || s.events[0].Machine != "b" {
		t.Errorf("the events are %+v", s.events)
	}
}
