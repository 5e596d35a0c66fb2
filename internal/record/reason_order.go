package record

// The reasons why WaitFor= or Promote=manual keeps a copy from the accepted commit's version.
const (
	// AwaitsPrerequisite says that Unit is not yet done or healthy at that commit's version.
	AwaitsPrerequisite Code = "awaits-prerequisite"
	// AwaitsWaitersArtifacts says that a job does not run, because no machine has the artifacts of Unit, which waits for it.
	AwaitsWaitersArtifacts Code = "awaits-waiters-artifacts"
	// WaiterLacksArtifacts is the same, when the download has failed.
	WaiterLacksArtifacts Code = "waiter-lacks-artifacts"
	// PrerequisiteFailed says that Unit will not get there by itself. Value says in a word what is wrong with it.
	PrerequisiteFailed Code = "prerequisite-failed"
	// PrerequisiteKeptBack says that Unit cannot get there because of the cause, which is one of these three.
	PrerequisiteKeptBack Code = "prerequisite-kept-back"
	// AwaitsPromotion says that the rollout of the family in Unit has stopped after its first healthy copy.
	AwaitsPromotion Code = "awaits-promotion"
)

// CanaryIsHealthy says that the rollout of the families in Names has stopped at Count of Total copies, until
// the family in Unit is promoted.
const CanaryIsHealthy Code = "canary-is-healthy"

// Gate is AwaitsPrerequisite, PrerequisiteFailed or AwaitsPromotion if the reason comes down to that, by way of
// its causes. Otherwise it is empty.
func (r Reason) Gate() Code {
	switch {
	case r.Code == AwaitsPrerequisite, r.Code == PrerequisiteFailed, r.Code == AwaitsPromotion:
		return r.Code
	case r.Code == AwaitsWaitersArtifacts:
		return AwaitsPrerequisite
	case r.Code == WaiterLacksArtifacts:
		return PrerequisiteFailed
	case len(r.Causes) > 0:
		return r.Causes[0].Gate()
	}
	return ""
}
