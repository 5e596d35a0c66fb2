package api

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"steward/internal/cluster"
	"steward/internal/config"
	"steward/internal/record"
	"steward/internal/token"
)

// maxTokens is for one cluster.
const maxTokens = 1000

// NewToken is a token that has just been made. Nothing can show it again.
type NewToken struct {
	Token string `json:"token"`
	// Servers are the addresses in it.
	Servers []string `json:"servers"`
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
}

func (s *Server) tokens(r *http.Request) (TokenList, error) {
	state, err := s.readScope(r.Context(), cluster.Tokens)
	if err != nil {
		return TokenList{}, err
	}
	list := TokenList{Tokens: []ListedToken{}}
	for _, name := range tokenNames(state) {
		t := state.Tokens[name]
		list.Tokens = append(list.Tokens, ListedToken{name, t.Role, t.By, t.Created, t.Expires, t.Expired(s.now()), t.LastUsed})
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
	return NewToken{Token: made.Text(), Servers: servers.Addresses()}, nil
}

// requestedToken reads the role and the lifetime that a request asks for.
func (s *Server) requestedToken(r *http.Request) (record.Token, error) {
	query := r.URL.Query()
	t := record.Token{Role: record.Role(query.Get("role")), By: callerOf(r).name, Created: s.now()}
	if !slices.Contains(readers, t.Role) {
		return t, refuse(http.StatusBadRequest, "a token needs one of two roles; give --role %s or --role %s", record.ReadRole, record.OperateRole)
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
