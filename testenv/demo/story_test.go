package main

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestDemo(t *testing.T) {
	var out strings.Builder
	defer func() { t.Log(out.String()) }()
	d := &demo{t: t, out: &out}
	d.play("../../examples/repo")
	d.invite()
	for _, want := range []string{
		"+Artifact=", "Version 2 took your order", "rolled back",
		"web-1, which runs app@", "stewardd status", "app@.service", "page is at http://127.0.0.1:",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the demo does not say %q", want)
		}
	}

	d.env.Eventually("the page shows that web-1 is lost", func() error {
		if _, body := get(t, d.pageURL+"status.json", ""); !strings.Contains(body, `"name":"web-1","presence":{"text":"lost"`) {
			return errors.New(body)
		}
		return nil
	})
	if code, _ := get(t, d.pageURL, "example.com"); code != http.StatusNotFound {
		t.Errorf("under another site's name, the page answers %d", code)
	}
}

func get(t *testing.T, url, host string) (code int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(data)
}
