package main

import (
	"strings"
	"testing"
)

func TestDemo(t *testing.T) {
	var out strings.Builder
	defer func() { t.Log(out.String()) }()
	d := &demo{t: t, out: &out}
	d.play("../../examples/repo")
	d.invite()
	for _, want := range []string{"web-1, which runs app@", "stewardd status", "app@.service"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the demo does not say %q", want)
		}
	}
}
