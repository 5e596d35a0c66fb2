package api

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"steward/internal/record"
	"steward/internal/view"
)

// noteTimeout is the most that storing its event adds to a command.
const noteTimeout = time.Second

// commandNames has the routes whose command is not the last fixed word of their path.
var commandNames = map[string]string{
	"DELETE /v1/machines/{machine}": "forget",
	"POST /v1/tokens/{name}":        "token create",
	"DELETE /v1/tokens/{name}":      "token revoke",
}

// changes reports whether the route is for a command. One that a reader may use changes nothing.
func (r route) changes() bool {
	return !strings.HasPrefix(r.pattern, http.MethodGet) && !slices.Contains(r.roles, record.ReadRole)
}

// A command is the event of a request that is to change something. A handler may say more exactly what it is.
type command struct {
	record.Event
	stored sync.Once
}

type commandKey struct{}

// commandOf returns a request's command. For a request that is none, it is one that is never stored.
func commandOf(r *http.Request) *command {
	if c, is := r.Context().Value(commandKey{}).(*command); is {
		return c
	}
	return &command{}
}

// recorded stores an event for each request that has changed something: at its first write, since it may then go on
// for an hour, or else once it has succeeded. So a new route needs nothing of its own.
func (s *Server) recorded(next route) route {
	if !next.changes() {
		return next
	}
	handler := func(w http.ResponseWriter, r *http.Request) {
		if flagged(r, "dry-run") && next.pattern == "POST /v1/rebalance" {
			next.handler(w, r)
			return
		}
		c := &command{Event: record.Event{
			Kind: record.CommandGiven, At: s.now().UTC(), By: callerOf(r).name, Command: commandLine(next.pattern, r),
			Unit: r.PathValue("unit"), Machine: cmp.Or(r.PathValue("machine"), r.URL.Query().Get("machine")),
		}}
		r = r.WithContext(context.WithValue(r.Context(), commandKey{}, c))
		answered := &statusWriter{w, http.StatusOK}
		next.handler(answered, r)
		if answered.status < http.StatusMultipleChoices {
			s.storeCommand(r)
		}
	}
	return route{next.pattern, next.roles, handler}
}

// storeCommand stores a request's command, if it has one that is not stored yet.
func (s *Server) storeCommand(r *http.Request) {
	c := commandOf(r)
	if c.Kind == "" {
		return
	}
	c.stored.Do(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), noteTimeout)
		defer cancel()
		_ = s.Store.AddEvents(ctx, []record.Event{c.Event}, nil) // The command has had its effect, and must not seem to fail.
	})
}

// resolveSubjects gives the command the full names of its unit and its machine, so that a filter finds it.
func (c *command) resolveSubjects(v *view.View, self string) {
	if c.Unit != "" {
		unit, _ := resolveUnit(v, c.Unit) // The route refuses what cannot be resolved.
		c.Unit = cmp.Or(unit, c.Unit)
	}
	if c.Machine != "" {
		c.Machine, _ = resolveMachine(v.State, c.Machine, self)
	}
}

// commandLine words a request much as it is typed: the command, the path's values, and the query as flags.
func commandLine(pattern string, r *http.Request) string {
	method, path, _ := strings.Cut(pattern, " ")
	var name string
	var arguments []string
	for part := range strings.SplitSeq(path, "/") {
		if wildcard, is := strings.CutPrefix(part, "{"); is {
			arguments = append(arguments, quoted(r.PathValue(strings.TrimSuffix(wildcard, "}"))))
		} else {
			name = part
		}
	}
	if method == http.MethodDelete {
		name = "un" + name
	}
	query := r.URL.Query()
	for _, key := range slices.Sorted(maps.Keys(query)) {
		for _, value := range query[key] {
			switch value {
			case "", "false":
			case "true":
				arguments = append(arguments, "--"+quoted(key))
			default:
				arguments = append(arguments, "--"+quoted(key), quoted(value))
			}
		}
	}
	return strings.Join(append([]string{cmp.Or(commandNames[pattern], name)}, arguments...), " ")
}

// quoted keeps an argument with spaces or control characters one word.
func quoted(argument string) string {
	if text := strconv.Quote(argument); strings.ContainsAny(text, ` \`) {
		return text
	}
	return argument
}

// describePatch words a patch of metadata. One whose values all lapse is routine, since a program has to renew those.
func (c *command) describePatch(state *record.State, edits []edit, self string, force bool) {
	var line []string
	var lastStart string
	machines := map[string]bool{}
	c.Routine = true
	for _, e := range edits {
		c.Machine, _ = resolveMachine(state, e.machine, self) // The patch is refused if it cannot be.
		machines[c.Machine] = true
		verb, argument := "unset", e.key
		if e.reset {
			verb = "reset"
		} else if e.value.Value != nil {
			verb, argument = "set", e.key+"="+*e.value.Value
		}
		if start := "meta " + verb + " " + c.Machine; start != lastStart {
			line = append(line, ";", start)
			lastStart = start
		}
		if argument != "" {
			line = append(line, quoted(argument))
		}
		c.Routine = c.Routine && e.value.TTL != 0
	}
	if len(edits) == 0 {
		c.Command = "meta"
		return
	}
	if c.Routine {
		line = append(line, "--ttl", edits[0].value.TTL.String())
	}
	if force {
		line = append(line, "--force")
	}
	c.Command = strings.Join(line[1:], " ")
	if len(machines) > 1 {
		c.Machine = ""
	}
}

// statusWriter notes the status of an answer.
type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
