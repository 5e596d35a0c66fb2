package api

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"steward/internal/cluster"
	"steward/internal/config"
	"steward/internal/enrol"
	"steward/internal/record"
	"steward/internal/token"
)

// maxTokens is for one cluster.
const maxTokens = 1000

const (
	// machineTokenLife is how long a machine token lasts, unless it is told otherwise.
	machineTokenLife = 24 * time.Hour
	// maxGrantBytes bounds a machine token's names and metadata. The metadata is repeated in each host's certificate.
	maxGrantBytes = 2 << 10
)

// NewToken is a token that has just been made. Nothing can show it again.
type NewToken struct {
	Token string `json:"token"`
	// Servers are the addresses in it.
	Servers []string `json:"servers"`
	// Expires is zero for a token that lasts until it is revoked.
	Expires time.Time `json:"expires,omitzero"`
}

// TokenList is sorted by name.
type TokenList struct {
	Tokens []ListedToken `json:"tokens"`
}

// ListedToken is what may be known of a token.
type ListedToken struct {
	Name     string      `json:"name"`
	Role     record.Role `json:"role"`
	By       string      `json:"by"`
	Created  time.Time   `json:"created"`
	Expires  time.Time   `json:"expires,omitzero"`
	Expired  bool        `json:"expired,omitempty"`
	LastUsed time.Time   `json:"lastUsed,omitzero"`
	// Names and Metadata are those of a machine token.
	Names    []string          `json:"names,omitempty"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

func (s *Server) tokens(r *http.Request) (TokenList, error) {
	state, err := s.readScope(r.Context(), cluster.Tokens)
	if err != nil {
		return TokenList{}, err
	}
	list := TokenList{Tokens: []ListedToken{}}
	for _, name := range tokenNames(state) {
		t := state.Tokens[name]
		list.Tokens = append(list.Tokens, ListedToken{name, t.Role, t.By, t.Created, t.Expires, t.Expired(s.now()), t.LastUsed, t.Names, t.Metadata})
	}
	return list, nil
}

func tokenNames(state *record.State) []string { return slices.Sorted(maps.Keys(state.Tokens)) }

func (s *Server) createToken(r *http.Request) (NewToken, error) {
	name := r.PathValue("name")
	if err := token.CheckName(name); err != nil {
		return NewToken{}, refuse(http.StatusBadRequest, "%v", err)
	}
	stored, err := s.requestedToken(r)
	if err != nil {
		return NewToken{}, err
	}
	state, err := s.readScope(r.Context(), slices.Concat(cluster.Membership, cluster.Tokens))
	if err != nil {
		return NewToken{}, err
	}
	if _, replaces := state.Tokens[name]; !replaces && len(state.Tokens) >= maxTokens {
		return NewToken{}, refuse(http.StatusConflict, "the cluster has %d tokens, which is the limit; revoke those that `stewardd token list` shows to be expired or unused", maxTokens)
	}
	if stored.Role == record.MachineRole {
		if err := s.checkAdmitsHosts(state); err != nil {
			return NewToken{}, err
		}
	}
	servers, err := s.serversForToken(state, r.URL.Query()["server"])
	if err != nil {
		return NewToken{}, err
	}
	made := token.New(name, servers)
	stored.Hash = made.Hash()
	err = s.updateToken(r, name, func(state *record.State) (*record.Token, error) {
		if old, exists := state.Tokens[name]; exists && !old.Expired(s.now()) {
			return nil, refuse(http.StatusConflict, "there is a token %q already; choose another name, or revoke that first", name)
		}
		return &stored, nil
	})
	if err != nil {
		return NewToken{}, err
	}
	return NewToken{Token: made.Text(), Servers: servers.Addresses(), Expires: stored.Expires}, nil
}

// requestedToken reads the role and the lifetime that a request asks for.
func (s *Server) requestedToken(r *http.Request) (record.Token, error) {
	query := r.URL.Query()
	t := record.Token{Role: record.Role(query.Get("role")), By: callerOf(r).name, Created: s.now()}
	switch {
	case t.Role == record.MachineRole:
		t.Expires = t.Created.Add(machineTokenLife)
		if err := readGrant(query, &t); err != nil {
			return t, refuse(http.StatusBadRequest, "%v", err)
		}
	case !slices.Contains(readers, t.Role):
		return t, refuse(http.StatusBadRequest, "a token needs one of three roles; give --role %s, --role %s or --role %s", record.ReadRole, record.OperateRole, record.MachineRole)
	case query.Has("names"), query.Has("metadata"):
		return t, refuse(http.StatusBadRequest, "--names and --metadata are for the hosts that a token admits; give --role %s, or leave them out", record.MachineRole)
	}
	if query.Has("ttl") {
		ttl, err := config.ParseDuration(query.Get("ttl"))
		if err != nil || ttl <= 0 {
			return t, refuse(http.StatusBadRequest, "%q is no lifetime; write it as in 12h or 90d", query.Get("ttl"))
		}
		t.Expires = t.Created.Add(ttl)
	}
	return t, nil
}

// nameGlob matches what can be a glob of machines' names.
var nameGlob = regexp.MustCompile(`^[A-Za-z0-9._*?\[\]^-]+$`)

// readGrant gives a machine token the names and the metadata that a query asks for.
func readGrant(query url.Values, t *record.Token) error {
	if query.Has("server") {
		return errors.New("a host must reach the servers at their own addresses, so --server does not go with --role machine")
	}
	if len(strings.Join(slices.Concat(query["names"], query["metadata"]), ",")) > maxGrantBytes {
		return fmt.Errorf("--names and --metadata come to more than %d bytes; put the rest in a role's overlay", maxGrantBytes)
	}
	for _, list := range query["names"] {
		for glob := range strings.SplitSeq(list, ",") {
			glob = strings.TrimSpace(glob)
			if _, err := path.Match(glob, ""); err != nil || !nameGlob.MatchString(glob) {
				return fmt.Errorf("--names: %q is no name of a machine, nor a glob such as 'web-*'", glob)
			}
			t.Names = append(t.Names, glob)
		}
	}
	granted, err := config.ParseMetadata(query["metadata"])
	if err != nil {
		return fmt.Errorf("--metadata: %w", err)
	}
	t.Metadata = granted
	return nil
}

// checkAdmitsHosts says why no host could join with a machine token.
func (s *Server) checkAdmitsHosts(state *record.State) error {
	if len(s.Servers.Endpoints) == 0 {
		return refuse(http.StatusConflict, "only a cluster with --servers can admit hosts by token: a lone machine has no port, and with an external etcd every host needs that etcd's credentials")
	}
	return enrol.CheckServers(state)
}

// serversForToken says where a token's holder is to ask. Addresses, if there are any, replace those that the cluster knows.
func (s *Server) serversForToken(state *record.State, addresses []string) (token.Servers, error) {
	servers := token.ServersOf(state, s.Servers)
	if len(servers.Endpoints) == 0 {
		return servers, refuse(http.StatusConflict, "no machine would answer a token: without --servers, give one --listen, --listen-cert-file and --listen-key-file")
	}
	if len(addresses) == 0 {
		return servers, nil
	}
	servers, err := servers.At(addresses)
	if err != nil {
		return servers, refuse(http.StatusBadRequest, "%v", err)
	}
	return servers, nil
}

func (s *Server) revokeToken(r *http.Request) (Done, error) {
	name := r.PathValue("name")
	state, err := s.readScope(r.Context(), cluster.Tokens)
	if err != nil {
		return Done{}, err
	}
	if state.Modified[record.TokenKind.Of(name)] == 0 {
		return Done{}, noSuch("token", name, tokenNames(state))
	}
	err = s.updateToken(r, name, func(*record.State) (*record.Token, error) { return nil, nil })
	return Done{fmt.Sprintf("the token %q is revoked", name)}, err
}

func (s *Server) updateToken(r *http.Request, name string, change func(*record.State) (*record.Token, error)) error {
	return s.write(r, func(ctx context.Context) error { return s.Store.UpdateToken(ctx, name, change) })
}
