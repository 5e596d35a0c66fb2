package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"steward/internal/record"
	"steward/internal/view"
	"steward/manifest"
	"steward/planner/step"
)

// maxCopyList is how many copies one request for contents can name. With the longest names, they fit in [maxBody].
const maxCopyList = 2000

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

// contents sends an array with the present content of copies, or null for one that this host cannot render.
// Each repeats its shipped files, so only one is in memory at a time.
func (s *Server) contents(w http.ResponseWriter, r *http.Request) {
	copies, err := readCopyList(r)
	if err != nil {
		fail(w, err)
		return
	}
	state, err := s.read(r.Context())
	if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, "[")
	for i := range copies {
		if i > 0 {
			fmt.Fprint(w, ",")
		}
		content := view.Contents(state, s.clone(state.Head), copies[i:i+1])[0]
		if r.Context().Err() != nil || json.NewEncoder(w).Encode(content) != nil {
			return // The array has no end, which is how the client learns of it.
		}
	}
	fmt.Fprintln(w, "]")
}

func readCopyList(r *http.Request) (copies []record.CopyID, err error) {
	body, err := readBody(r, maxBody)
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(body, &copies) != nil || len(copies) > maxCopyList {
		return nil, refuse(http.StatusBadRequest, `the body must be an array of up to %d {"unit","machine"}`, maxCopyList)
	}
	return copies, nil
}

// Contents returns the present content of copies, or nil for one that the machine which answers cannot render.
func (c Client) Contents(ctx context.Context, copies []record.CopyID) (contents []*manifest.Content, err error) {
	for some := range slices.Chunk(copies, maxCopyList) {
		body, _ := json.Marshal(some) // Names can always be encoded.
		more, err := Call[[]*manifest.Content](ctx, c, http.MethodPost, "/v1/contents", body)
		if err != nil {
			return nil, err
		}
		contents = append(contents, more...)
	}
	return contents, nil
}
