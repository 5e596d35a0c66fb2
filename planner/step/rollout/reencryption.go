package rollout

import "steward/internal/record"

// onlyReencrypts reports whether the copy's machine has found that a version and a restart change nothing for it
// but the ciphertext of its secrets. The copy then goes on serving.
func (p participant) onlyReencrypts(version record.Version, restart int64) bool {
	return restart <= p.Current.Restart && p.reported.Reencrypts(p.Current.Version, version)
}

// awaitsComparison reports whether it is too early to tell if a slot's turn takes anything out of service.
func (r rollout) awaitsComparison(s slot) bool {
	return !r.Phase.Failed() && s.has(func(p participant) bool { return p.AwaitsComparison })
}

// staysListed reports whether a slot's addresses may stay in the lists during its turn.
func (r rollout) staysListed(s slot) bool {
	return !s.has(func(p participant) bool { return r.lags(p) && !p.onlyReencrypts(r.goal(p)) })
}

// mayOnlyBeRekeyed reports whether the accepted version is the copy's last good one with other ciphertexts, or
// its machine is about to say whether it is. Until then the copy gets no turn.
func (p participant) mayOnlyBeRekeyed() bool {
	return !p.changed() && (p.AwaitsComparison && p.Reachable() || p.onlyReencrypts(p.Head, p.Current.Restart))
}
