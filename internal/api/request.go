package api

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
	"steward/manifest"
	"steward/manifest/diag"
)

const maxBody = 1 << 20

func readBody(r *http.Request, limit int64) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, limit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body is larger than %d bytes; split the request", limit)
	}
	return body, err
}

// flagged reports whether a query has ?name or ?name=true.
func flagged(r *http.Request, name string) bool {
	return r.URL.Query().Has(name) && r.URL.Query().Get(name) != "false"
}

// resolveMachine turns "self", an ID or its first 8 characters into a name. Anything else is a name already.
// self is the caller's machine, and is empty if it has none.
func resolveMachine(state *record.State, given, self string) (string, error) {
	if given == "self" && self == "" {
		return "", refuse(http.StatusBadRequest, `with a token there is no "self"; name the machine`)
	}
	if given == "self" {
		return self, nil
	}
	if _, known := state.Machines[given]; known {
		return given, nil
	}
	for _, name := range state.Names() {
		if (manifest.Machine{Name: name, ID: state.Machines[name].ID}).Is(given) {
			return name, nil
		}
	}
	return given, nil
}

// resolveUnit takes a unit's name with or without ".service", as systemctl does.
func resolveUnit(v *view.View, given string) (string, error) {
	if err := needsCommit(v); err != nil {
		return "", err
	}
	var names []string
	for _, u := range v.Repo.Units {
		names = append(names, u.Name, u.Template)
	}
	for _, name := range []string{given, given + ".service", strings.TrimSuffix(given, "@") + "@.service"} {
		if name != "" && (v.Repo.Unit(name) != nil || slices.Contains(names, name)) {
			return name, nil
		}
	}
	if diag.Suggest(given, names) == "" {
		return "", refuse(http.StatusNotFound, "there is no unit %q in commit %s%s", given, words.Short(v.State.Head.Accepted), didYouMean(given+".service", names))
	}
	return "", noSuch("unit", given, names)
}
