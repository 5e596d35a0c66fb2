package page

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// guard lets through what has the token or, if there is none, what is local. Once there is one it
// holds for loopback too, since a proxy on this host can make any request look local.
func guard(token string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case token == "" && local(r), token != "" && equal(presented(r), token):
			next(w, r)
		case token == "":
			http.Error(w, "the status page has no token, so it answers only on loopback, and not through a proxy\n"+
				"hint: put a token in a file on this host, and give stewardd --page-token-file FILE", http.StatusForbidden)
		default:
			w.Header().Set("WWW-Authenticate", `Basic realm="steward: any name, and the page token as password", charset="UTF-8"`)
			http.Error(w, "the status page needs its token\n"+
				"hint: give the content of --page-token-file as the password, with any user name", http.StatusUnauthorized)
		}
	}
}

// local reports whether a request was made on this host, for this host. A loopback peer is not
// enough: it may be a proxy, or a browser on a site whose name has been rebound to loopback.
func local(r *http.Request) bool {
	for name := range r.Header {
		if strings.Contains(name, "Forwarded") || name == "Via" || name == "X-Real-Ip" {
			return false
		}
	}
	return loopback(r.RemoteAddr) && loopback(r.Host)
}

func loopback(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// presented is a browser's password, or a program's bearer token.
func presented(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

// equal compares hashes, so that its time tells nothing of the token, not even the length.
func equal(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}
