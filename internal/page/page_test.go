package page

import (
	"compress/gzip"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"steward/internal/view"
)

const token = "open: sesame"

func handlerOf(status *view.Status, token string) http.Handler {
	c := newCluster(*status)
	c.status.Store(status)
	return Handler(c, token)
}

// ask makes a request in memory. Each header is "Name: value".
func ask(h http.Handler, method, peer, url string, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, url, nil), httptest.NewRecorder()
	r.RemoteAddr = peer
	for _, header := range headers {
		if name, value, ok := strings.Cut(header, ": "); ok {
			r.Header.Set(name, value)
		}
	}
	h.ServeHTTP(w, r)
	return w
}

const (
	here      = "127.0.0.1:50000"
	elsewhere = "192.0.2.7:50000"
	feedURL   = "http://localhost/status.json"
)

func TestAccess(t *testing.T) {
	basic := func(password string) string {
		return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+password))
	}
	status := healthy()
	for _, c := range []struct {
		peer, host, header      string
		withToken, withoutToken int
	}{
		{here, "localhost:7070", "", 401, 200},
		{here, "127.0.0.1", "", 401, 200},
		{"[::1]:50000", "[::1]:7070", "", 401, 200},
		{here, "example.com", "", 401, 403},
		{here, "localhost.example.com", "", 401, 403},
		{here, "127.0.0.1.example.com", "", 401, 403},
		{here, "localhost", "X-Forwarded-For: 127.0.0.1", 401, 403},
		{here, "localhost", "Forwarded: for=192.0.2.7", 401, 403},
		{here, "localhost", "X-Real-IP: 192.0.2.7", 401, 403},
		{here, "localhost", "Via: 1.1 proxy", 401, 403},
		{elsewhere, "localhost", "", 401, 403},
		{elsewhere, "example.com", basic(token), 200, 403},
		{elsewhere, "example.com", "Authorization: bearer " + token, 200, 403},
		{elsewhere, "example.com", basic(token[1:]), 401, 403},
		{elsewhere, "example.com", basic(""), 401, 403},
		{elsewhere, "example.com", "Authorization: Bearer ", 401, 403},
	} {
		for _, path := range []string{"/", "/page.js", "/status.json", "/history.json", "/events.json", "/unit.json?name=db.service"} {
			for token, want := range map[string]int{token: c.withToken, "": c.withoutToken} {
				w := ask(handlerOf(&status, token), "GET", c.peer, "http://"+c.host+path, c.header)
				if w.Code != want || want != 200 && !strings.Contains(w.Body.String(), "--page-token-file") {
					t.Errorf("%+v, %s, token %q: got %d %.80q", c, path, token, w.Code, w.Body)
				}
			}
		}
	}
}

func TestServesOnlyItsOwnPathsAndOnlyToRead(t *testing.T) {
	status := healthy()
	for request, want := range map[string]int{
		"GET /v1/status": 404, "GET /assets/": 404, "GET /page.html": 404, "POST /": 405, "PUT /status.json": 405, "GET /page.css": 200, "HEAD /": 200,
	} {
		method, path, _ := strings.Cut(request, " ")
		w := ask(handlerOf(&status, ""), method, here, "http://localhost"+path)
		if w.Code != want || !strings.HasPrefix(w.Header().Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s: got %d with %v, want %d", request, w.Code, w.Header(), want)
		}
	}
}

func TestSendsOnlyWhatIsNew(t *testing.T) {
	status := large()
	h := handlerOf(&status, "")
	plain, zipped := ask(h, "GET", here, feedURL), ask(h, "GET", here, feedURL, "Accept-Encoding: gzip, br")
	t.Logf("%d bytes, %d compressed", plain.Body.Len(), zipped.Body.Len())
	reader, err := gzip.NewReader(zipped.Body)
	check(t, err)
	if unzipped, err := io.ReadAll(reader); err != nil || string(unzipped) != plain.Body.String() {
		t.Errorf("the compressed answer differs (%v)", err)
	}

	known := "If-None-Match: " + plain.Header().Get("ETag")
	status = large()
	status.Units[0].Hash = "not shown"
	if w := ask(h, "GET", here, feedURL, known); w.Code != http.StatusNotModified || w.Body.Len() > 0 {
		t.Errorf("with nothing new to show: got %d and %d bytes", w.Code, w.Body.Len())
	}
	status.Subject = "Shrink"
	if w := ask(h, "GET", here, feedURL, known); !strings.Contains(w.Body.String(), "Shrink") {
		t.Errorf("after a change: got %d", w.Code)
	}
}

func BenchmarkChangeAmong1000Machines(b *testing.B) {
	status := large()
	for b.Loop() {
		encode(summarize(status)).zipped()
	}
}
