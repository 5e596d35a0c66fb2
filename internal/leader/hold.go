package leader

import (
	"fmt"
	"time"

	"steward/internal/cluster"
	"steward/internal/commits"
	"steward/planner"
)

// judgement remembers why a commit is held, since that can last for many passes.
type judgement struct {
	tip, accepted string
	epoch         int64
	reasons       []string
}

// holds gives the reasons why a valid commit must wait.
func (t *term) holds(state *cluster.State, tip *commits.Commit, now time.Time) []string {
	accepted := state.Head.Accepted
	switch {
	case tip == nil || tip.Repo == nil || tip.ID == accepted:
		return nil
	case state.Intent.Pause.InForce(now):
		return []string{"the cluster is " + state.Intent.Pause.String()}
	case tip.ID == state.Intent.Approved:
		return nil
	}
	if t.judged.tip != tip.ID || t.judged.accepted != accepted || t.judged.epoch != state.Head.Epoch {
		t.judged = judgement{tip.ID, accepted, state.Head.Epoch, t.doubts(state, tip, now)}
	}
	return t.judged.reasons
}

// doubts lists what makes a commit more likely a slip or an attack than meant.
func (t *term) doubts(state *cluster.State, tip *commits.Commit, now time.Time) (reasons []string) {
	accepted := state.Head.Accepted
	// A signature stays valid for ever, so whoever can push could bring back any old commit.
	if t.Signed && accepted != "" {
		if descends, _ := t.Content.Descends(tip.ID, accepted); !descends {
			reasons = append(reasons, fmt.Sprintf("it does not descend from %s; if the history was rewritten on purpose, run `stewardd approve`", commits.Short(accepted)))
		}
	}
	if !tip.ApprovesRemoval() {
		if removal := planner.MassRemoval(t.cluster(state, tip.Repo, now), t.Content.Repo(accepted)); removal != "" {
			reasons = append(reasons, removal+"; "+planner.ApproveRemoval)
		}
	}
	return reasons
}
