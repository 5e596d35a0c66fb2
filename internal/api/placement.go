package api

import (
	"context"
	"net/http"
	"slices"

	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
	"steward/planner/place"
)

// needsCommit fails for a view without the accepted commit, which explaining or moving a unit needs.
func needsCommit(v *view.View) error {
	switch {
	case v.State.Head.Accepted == "":
		return refuse(http.StatusConflict, "no commit has been accepted yet; `stewardd status` says why")
	case v.Repo == nil:
		return refuse(http.StatusServiceUnavailable, "this host does not have commit %s; ask another host", words.Short(v.State.Head.Accepted))
	}
	return nil
}

// Why explains a unit, or the instances of a template.
func (s *Server) Why(ctx context.Context, unit string) (view.Why, error) {
	v, err := s.view(ctx)
	if err != nil {
		return view.Why{}, err
	}
	name, err := resolveUnit(v, unit)
	if err != nil {
		return view.Why{}, err
	}
	return v.Why(name), nil
}

func (s *Server) why(r *http.Request) (view.Why, error) {
	return s.Why(r.Context(), r.PathValue("unit"))
}

// Moves are moves that were asked of the leader, or that a dry run would ask for.
type Moves struct {
	Moves []record.Move `json:"moves"`
}

func (s *Server) rebalance(v *view.View, r *http.Request) (Moves, error) {
	if err := needsCommit(v); err != nil {
		return Moves{}, err
	}
	if len(v.Next.Waits)+len(v.State.Intent.Moves) > 0 {
		return Moves{}, refuse(http.StatusConflict, "units are still on their way to other machines; run `stewardd wait` first")
	}
	moves := place.Rebalance(v.Next.Input)
	if !flagged(r, "dry-run") {
		if err := s.requestMoves(r, moves); err != nil {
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
	to, err := knownMachine(v.State, r.URL.Query().Get("to"), r)
	if err != nil {
		return Moves{}, err
	}
	move, err := v.Move(name, to)
	if err != nil {
		return Moves{}, refuse(http.StatusConflict, "%v", err)
	}
	moves := []record.Move{move}
	outcome := v.Outcome(moves)
	if err := v.DataLeftBehind(outcome); err != nil && !flagged(r, "force") {
		return Moves{}, refuse(http.StatusConflict, "%v", err)
	}
	return Moves{outcome}, s.requestMoves(r, moves)
}

// requestMoves adds moves to those that the leader is making. A unit's latest move is its only one.
func (s *Server) requestMoves(r *http.Request, moves []record.Move) error {
	return s.updateIntent(r, func(_ record.Head, intent *record.Intent) error {
		for _, move := range moves {
			intent.Moves = append(slices.DeleteFunc(intent.Moves, func(old record.Move) bool { return old.Unit == move.Unit }), move)
		}
		return nil
	})
}
