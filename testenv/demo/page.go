package main

import (
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"

	"steward/testenv"
)

const pagePort = "9180"

// pageFlags make a host serve the status page to the holder of token.
func (d *demo) pageFlags(token string) []string {
	d.check(os.WriteFile(filepath.Join(d.env.Shared, "page-token"), []byte(token), 0o600))
	return []string{"--listen", ":" + pagePort, "--page-token-file", testenv.SharedDir + "/page-token"}
}

// forwardPage serves the observer's status page on this machine's loopback, since a browser has no
// route into the hosts' network. It adds the token, so it answers to loopback's names alone, as the page does.
func (d *demo) forwardPage(token string) {
	page := &url.URL{Scheme: "http", Host: net.JoinHostPort(d.cluster.Host(observer).IP, pagePort)}
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(page)
			r.Out.Header.Set("Authorization", "Bearer "+token)
		},
		Transport: d.env.HTTPClient().Transport,
		ErrorLog:  slog.NewLogLogger(slog.DiscardHandler, slog.LevelError), // the page itself says when it is cut off
	}
	mux := http.NewServeMux()
	mux.Handle("GET 127.0.0.1/", proxy)
	mux.Handle("GET localhost/", proxy)
	server := httptest.NewServer(mux)
	d.t.Cleanup(server.Close)
	d.pageURL = server.URL + "/"
}
