package api

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"steward/internal/cluster"
	"steward/internal/commits"
	"steward/internal/preview"
	"steward/internal/view"
	"steward/manifest"
	"steward/planner"
)

// maxCopyList has room for every copy of the largest repository.
const maxCopyList = 64 << 20

// planned fails for a view without the accepted commit, which explaining or moving a unit needs.
func planned(v *view.View) error {
	switch {
	case v.State.Head.Accepted == "":
		return refuse(http.StatusConflict, "no commit has been accepted yet; `stewardd status` says why")
	case v.Repo == nil:
		return refuse(http.StatusServiceUnavailable, "this host does not have commit %s; ask another host", commits.Short(v.State.Head.Accepted))
	}
	return nil
}

// resolveUnit takes a unit's name with or without ".service", as systemctl does.
func resolveUnit(v *view.View, given string) (string, error) {
	if err := planned(v); err != nil {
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
	if manifest.Suggest(given, names) == "" {
		return "", refuse(http.StatusNotFound, "there is no unit %q in commit %s%s", given, commits.Short(v.State.Head.Accepted), didYouMean(given+".service", names))
	}
	return "", noSuch("unit", given, names)
}

func why(v *view.View, r *http.Request) (view.Why, error) {
	name, err := resolveUnit(v, r.PathValue("unit"))
	if err != nil {
		return view.Why{}, err
	}
	return v.Why(name), nil
}

// Moves are moves that were asked of the leader, or that a dry run would ask for.
type Moves struct {
	Moves []planner.Move `json:"moves"`
}

func (s *Server) rebalance(v *view.View, r *http.Request) (Moves, error) {
	if err := planned(v); err != nil {
		return Moves{}, err
	}
	if len(v.Steps.Waits)+len(v.State.Intent.Moves) > 0 {
		return Moves{}, refuse(http.StatusConflict, "units are still on their way to other machines; run `stewardd wait` first")
	}
	moves := planner.Rebalance(v.Steps.Input)
	if !flagged(r, "dry-run") {
		if err := s.request(r, moves); err != nil {
			return Moves{}, err
		}
	}
	return Moves{v.Outcome(moves)}, nil
}

func (s *Server) move(v *view.View, r *http.Request) (Moves, error) {
	name, err := resolveUnit(v, r.PathValue("unit"))
	if err != nil {
		return Moves{}, err
	}
	to := resolveMachine(v.State, r.URL.Query().Get("to"), s.Name)
	if _, known := v.State.Machines[to]; !known {
		return Moves{}, noSuch("machine", to, v.State.Names())
	}
	move, err := v.Move(name, to)
	if err != nil {
		return Moves{}, refuse(http.StatusConflict, "%v", err)
	}
	moves := []planner.Move{move}
	return Moves{v.Outcome(moves)}, s.request(r, moves)
}

// request adds moves to those that the leader is making. A unit's latest move is its only one.
func (s *Server) request(r *http.Request, moves []planner.Move) error {
	return s.updateIntent(r, func(_ cluster.Head, intent *cluster.Intent) error {
		for _, move := range moves {
			intent.Moves = append(slices.DeleteFunc(intent.Moves, func(old planner.Move) bool { return old.Unit == move.Unit }), move)
		}
		return nil
	})
}

func (s *Server) updateIntent(r *http.Request, change func(cluster.Head, *cluster.Intent) error) error {
	return s.write(r, func(ctx context.Context) error { return s.Store.UpdateIntent(ctx, change) })
}

// state gives the records as they are, for a client that runs the planner itself.
func (s *Server) state(r *http.Request) (*cluster.State, error) { return s.read(r.Context()) }

// contents gives the present content of copies, or null for one that this host cannot render.
func (s *Server) contents(r *http.Request) ([]*manifest.Content, error) {
	body, err := readBody(r, maxCopyList)
	if err != nil {
		return nil, err
	}
	var copies []preview.Copy
	if err := json.Unmarshal(body, &copies); err != nil {
		return nil, refuse(http.StatusBadRequest, `the body must be an array of {"unit","machine"}`)
	}
	state, err := s.read(r.Context())
	if err != nil {
		return nil, err
	}
	contents := make([]*manifest.Content, len(copies))
	for i, c := range copies {
		assignment := state.Assignments[c.Machine]
		if assigned, ok := assignment.Copy(c.Unit); ok {
			machine := manifest.Machine{Name: c.Machine, ID: state.Machines[c.Machine].ID, Metadata: assignment.Metadata}
			contents[i] = commits.Find(assigned, machine, state.Head.Accepted, s.Library.Repo)
		}
	}
	return contents, nil
}
