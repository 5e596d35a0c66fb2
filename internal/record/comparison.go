package record

import "maps"

// ComparesSecrets is the reporting of a [Comparison].
const ComparesSecrets Feature = "compares-secrets"

// Comparison is a machine's answer to whether a copy's other ciphertexts hold the secrets that it has already.
// It names only contents, so it tells nothing else of any plaintext.
type Comparison struct {
	// Commit is the accepted commit, once the machine has compared what that gives the copy.
	Commit string `json:"commit,omitempty"`
	// Same is the hash of content that changes nothing for the copy. It is empty if there is none.
	Same string `json:"same,omitempty"`
}

// Reencrypts reports whether the copy is at one version, and its machine has found that another changes nothing for it.
func (r CopyReport) Reencrypts(from, to Version) bool {
	return r.IsOf(from) && r.Comparison.Same == to.Hash && to.Hash != "" && maps.Equal(from.Reads, to.Reads)
}
