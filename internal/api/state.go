package api

import (
	"encoding/json"
	"net/http"

	"steward/internal/cluster"
	"steward/internal/commits"
	"steward/internal/preview"
	"steward/manifest"
)

// maxCopyList has room for every copy of the largest repository.
const maxCopyList = 64 << 20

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
