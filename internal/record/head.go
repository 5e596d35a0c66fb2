package record

import (
	"fmt"
	"time"
)

// Head is the leader's word on the repository and the store. Every machine watches it.
type Head struct {
	Source Source `json:"source"`
	// Epoch rises whenever the store is new or has gone back in time. Assignments of another are void.
	Epoch int64 `json:"epoch"`
	// Store is the ID of the etcd cluster in which the epoch began. A restore changes it.
	Store uint64 `json:"store"`
	// Recovering is set from the discovery of a wiped or restored store until an operator resumes it.
	Recovering bool `json:"recovering,omitempty"`
	// Enabled has the features that every machine supports, and that records may therefore use.
	Enabled Features `json:"enabled,omitempty"`

	// Announced is the branch's tip. Refusal says why that is not the accepted commit.
	Announced string   `json:"announced,omitempty"`
	Refusal   *Refusal `json:"refusal,omitempty"`
	// Accepted is the last good commit, and Subject the first line of its message.
	Accepted string `json:"accepted,omitempty"`
	Subject  string `json:"subject,omitempty"`
	// SignerExpires is when the key that signed it can sign no more. SignerRefused says that it already cannot.
	SignerExpires time.Time `json:"signerExpires,omitzero"`
	SignerRefused bool      `json:"signerRefused,omitempty"`
	// Needs has the features that a machine must support to read the accepted commit.
	Needs Features `json:"needs,omitempty"`
	// Spread is the time over which the machines that do not need the accepted commit at once fetch it.
	Spread time.Duration `json:"spread,omitempty"`
	// FetchError says why the last fetch failed.
	FetchError Reason `json:"fetchCause,omitzero"`
	// Synced is the last Intent.Sync that a fetch has answered.
	Synced int64 `json:"synced,omitempty"`
}

// Mismatch says how a machine's source differs from the cluster's, which the first accepted commit settles.
func (h Head) Mismatch(source Source) Reason {
	if h.Accepted == "" || h.Source == source {
		return Reason{}
	}
	return Reason{Code: OtherSource, Names: []string{source.String(), h.Source.String()}}
}

// Source is what a cluster follows. Every machine must agree on it.
type Source struct {
	// Repo has neither scheme nor credentials.
	Repo   string `json:"repo"`
	Branch string `json:"branch,omitempty"`
	Path   string `json:"path,omitempty"`
	Env    string `json:"env,omitempty"`
}

// String gives the flags that set the source.
func (s Source) String() string {
	return fmt.Sprintf("--repo %s --branch %q --path %q --env %q", s.Repo, s.Branch, s.Path, s.Env)
}

// Refusal says why the announced commit is not the accepted one.
type Refusal struct {
	// Held is set for a valid commit that has to wait. Any other is rejected.
	Held    bool     `json:"held,omitempty"`
	Reasons []Reason `json:"causes,omitempty"`
}
