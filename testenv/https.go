package testenv

import (
	"crypto/tls"
	"net"
	"net/http"
	"sync"
)

// ServeHTTPS serves a handler to the hosts until the test ends. It returns the URL, and the path in the hosts
// of the authority that vouches for it.
func (e *Env) ServeHTTPS(handler http.Handler) (url, caFile string) {
	e.t.Helper()
	address, c := e.newAddress(), e.newCertificate()
	pair, err := tls.X509KeyPair(c.cert, c.key)
	e.check(err)
	listener, err := inNetwork(e.hub, func() (net.Listener, error) { return net.Listen("tcp4", address) })
	e.check(err)
	server := &http.Server{Handler: handler, TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}}}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.ServeTLS(listener, "", "") }) // Ends with Close.
	e.t.Cleanup(func() {
		_ = server.Close() // Only reports on closing the listener.
		serving.Wait()
	})
	return "https://" + address, e.share("https-"+address+"-ca.pem", c.authority)
}
