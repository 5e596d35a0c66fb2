package leader

import (
	"fmt"

	"steward/internal/cluster"
	"steward/internal/commits"
)

// descent remembers the last walk through the history, since a commit can be held for many passes.
type descent struct {
	tip, accepted string
	descends      bool
}

// holds gives the reasons why a valid commit must wait for approval.
func (t *term) holds(state *cluster.State, tip *commits.Commit) []string {
	accepted := state.Head.Accepted
	if tip == nil || tip.Repo == nil || accepted == "" || tip.ID == accepted || tip.ID == state.Intent.Approved {
		return nil
	}
	// A signature stays valid for ever, so whoever can push could bring back any old commit.
	if t.Signed && !t.descends(tip.ID, accepted) {
		return []string{fmt.Sprintf("it does not descend from %s; if the history was rewritten on purpose, run `stewardd approve`", commits.Short(accepted))}
	}
	return nil
}

func (t *term) descends(tip, accepted string) bool {
	if t.descent.tip != tip || t.descent.accepted != accepted {
		descends, err := t.Content.Descends(tip, accepted)
		if err != nil {
			return false
		}
		t.descent = descent{tip, accepted, descends}
	}
	return t.descent.descends
}
