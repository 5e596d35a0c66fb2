package executor

import (
	"slices"

	"steward/manifest"
)

// Pair is two contents of one unit that are [manifest.SameButForCiphertext].
type Pair struct{ Old, Next *manifest.Content }

// PairID names a pair by its hashes.
type PairID struct{ Old, Next string }

// ID names the pair.
func (p Pair) ID() PairID { return PairID{p.Old.Hash, p.Next.Hash} }

// comparePairs finds the goal's pairs whose secrets have the same plaintext. That stays true once it is known.
func (l *loop) comparePairs() map[PairID]bool {
	same := map[PairID]bool{}
	for _, p := range l.current.Pairs {
		if l.samePlaintext[p.ID()] || l.store.SamePlaintext(p.Old.Secrets, p.Next.Secrets, l.options.AgeIdentity) {
			same[p.ID()] = true
		}
	}
	return same
}

// withVersionsKept returns the goal, in which a copy whose secrets have only been encrypted again has the version
// that is installed. Its new ciphertexts are then installed like a change to steward's options, which affects no run.
func (l *loop) withVersionsKept() *Goal {
	goal := *l.current
	goal.Copies = slices.Clone(goal.Copies)
	for i, c := range goal.Copies {
		if r := l.store.Records()[c.Name]; c.Content != nil && r.HasFiles() && l.keepsVersion(r.Content, c.Content) {
			kept := *c.Content
			kept.Version = r.Content.Version
			goal.Copies[i].Content = &kept
		}
	}
	return &goal
}

func (l *loop) keepsVersion(installed, next *manifest.Content) bool {
	if installed.Version == next.Version || len(next.Secrets) == 0 {
		return false
	}
	return manifest.SameButForCiphertext(installed, next) && l.store.SamePlaintext(installed.Secrets, next.Secrets, l.options.AgeIdentity)
}
