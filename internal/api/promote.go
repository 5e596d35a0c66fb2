package api

import (
	"fmt"
	"net/http"
	"slices"

	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
	"steward/manifest"
)

// promote lets a rollout go on that has stopped after its first healthy copy. It refuses any other, so that a
// promotion is never given for a version that nobody has seen run.
func (s *Server) promote(v *view.View, r *http.Request) (Done, error) {
	name, err := resolveUnit(v, r.PathValue("unit"))
	if err != nil {
		return Done{}, err
	}
	placed := placementsOf(v, name)
	if len(placed) == 0 {
		return Done{}, notPlaced(name)
	}
	spec := placed[0].Spec
	family, commit := spec.Family(), v.State.Head.Accepted
	rollouts := v.Status().Rollouts
	i := slices.IndexFunc(rollouts, func(r view.Rollout) bool { return slices.Contains(r.Units, family) })
	switch {
	case i >= 0 && rollouts[i].Phase == record.AwaitingPromotion:
	case i >= 0 && rollouts[i].Phase.Failed():
		return Done{}, refuse(http.StatusConflict, "%s cannot be promoted: %s", family, rollouts[i].Reason)
	case spec.Promote != manifest.PromoteManual:
		return Done{}, refuse(http.StatusConflict, "%s does not have Promote=manual, so its rollouts go on by themselves", family)
	case i < 0:
		return Done{}, refuse(http.StatusConflict, "%s has no rollout to promote at commit %s", family, words.Short(commit))
	case rollouts[i].Phase == record.Rolling:
		return Done{fmt.Sprintf("the rollout of %s is going on already; follow it with `stewardd wait`", family)}, nil
	case rollouts[i].Cause.Code == record.HeldBack:
		return Done{}, refuse(http.StatusConflict, "there is nothing to promote yet; steward is %s", rollouts[i].Reason)
	default:
		return Done{}, refuse(http.StatusConflict, "no copy of %s is healthy at commit %s yet; `stewardd wait` ends when one is", family, words.Short(commit))
	}
	done := Done{fmt.Sprintf("promoted %s at commit %s; follow it with `stewardd wait`", family, words.Short(commit))}
	return done, s.updateIntent(r, func(head record.Head, intent *record.Intent) error {
		if head.Accepted != commit {
			return refuse(http.StatusConflict, "commit %s has just been accepted; see `stewardd status`, and try again", words.Short(head.Accepted))
		}
		if !slices.Contains(intent.Promotions, family) {
			intent.Promotions = append(intent.Promotions, family)
		}
		return nil
	})
}
