package api

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
)

// userHeader says which user has run a command. Its word is taken on the socket, and from a joined host.
const userHeader = "Steward-User"

// maxUserLength is above that of any user's name on Linux.
const maxUserLength = 64

// A caller is who has made a request.
type caller struct {
	// name is for people to read, as in "alice@web-1" or "token ci".
	name string
	// machine is the one whose socket it has used. It is empty for the holder of a token.
	machine string
	// isJoined says that this machine joined by token, and has passed the request on to a server.
	isJoined bool
}

// isLocal reports whether it has used the socket.
func (c caller) isLocal() bool { return c.machine != "" }

type callerKey struct{}

func callerOf(r *http.Request) caller {
	c, _ := r.Context().Value(callerKey{}).(caller)
	return c
}

func withCaller(r *http.Request, c caller) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), callerKey{}, c))
}

func (s *Server) asLocalCaller(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		next(w, withCaller(r, caller{name: userOf(r) + "@" + s.Name, machine: s.Name}))
	}
}

func userOf(r *http.Request) string {
	user, _ := url.PathUnescape(r.Header.Get(userHeader)) // One that is not escaped counts as none.
	return cmp.Or(user[:min(len(user), maxUserLength)], "someone")
}
