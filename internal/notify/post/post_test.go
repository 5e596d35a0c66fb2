package post

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"steward/internal/words"
)

func TestAFailedConnectionIsNamedWithoutItsAddress(t *testing.T) {
	secure := httptest.NewUnstartedServer(http.NotFoundHandler())
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	plain := httptest.NewServer(http.NotFoundHandler())
	defer plain.Close()
	send := func(address, authorities string) string {
		u, _ := url.Parse(address + "/hunter2")
		client := Client{Authorities: Setting{"--git-ca-file", func() (string, error) { return authorities, nil }}}
		if _, failure := client.Send(t.Context(), Request{Method: http.MethodPost, URL: u, Header: http.Header{}}); failure != nil {
			return words.Sentence(failure.Reason)
		}
		return "answered"
	}
	got := map[string]string{
		"answered":                   send(secure.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))),
		"certificate is not trusted": send(secure.URL, ""),
		"holds no PEM certificate":   send(secure.URL, "hunter2"),
		"does not speak HTTPS":       send(strings.Replace(plain.URL, "http", "https", 1), ""),
	}
	plain.Close()
	got["connection refused"] = send(plain.URL, "")
	for want, text := range got {
		if !strings.Contains(text, want) || strings.Contains(text, "hunter2") || strings.Contains(text, "127.0.0.1") {
			t.Errorf("got %q, want %q", text, want)
		}
	}
}
