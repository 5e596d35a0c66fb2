package api

import (
	"encoding/json"
	"net/http"

	"steward/internal/record"
	"steward/internal/view"
	"steward/manifest"
	"steward/planner/step"
)

// maxCopyList has room for every copy of the largest repository.
const maxCopyList = 64 << 20

// Live is the cluster as it is, for a client that runs the planner itself.
type Live struct {
	*record.State
	Baseline step.Baseline `json:"baseline"`
	// Excuses are the accepted commit's.
	Excuses manifest.Excuses `json:"excuses,omitempty"`
}

func (s *Server) state(r *http.Request) (Live, error) {
	state, err := s.read(r.Context())
	if err != nil {
		return Live{}, err
	}
	accepted := s.clone(state.Head).Repo(state.Head.Accepted)
	return Live{state, step.BaselineOf(accepted, view.Cluster(state, accepted, s.now())), accepted.Excuses()}, nil
}

// contents gives the present content of copies, or null for one that this host cannot render.
func (s *Server) contents(r *http.Request) ([]*manifest.Content, error) {
	body, err := readBody(r, maxCopyList)
	if err != nil {
		return nil, err
	}
	var copies []record.CopyID
	if err := json.Unmarshal(body, &copies); err != nil {
		return nil, refuse(http.StatusBadRequest, `the body must be an array of {"unit","machine"}`)
	}
	state, err := s.read(r.Context())
	if err != nil {
		return nil, err
	}
	return view.Contents(state, s.clone(state.Head), copies), nil
}
