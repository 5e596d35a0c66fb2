package diag

import (
	"errors"
	"testing"
)

func TestSuggest(t *testing.T) {
	for word, want := range map[string]string{"wbe": "web", "WEB": "web", "api": "", "wep.service": "web.service", "db.service": "", "": ""} {
		if got := Suggest(word, []string{"web", "web.service", "cache"}); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}

func TestProblemsAreSafeToPrint(t *testing.T) {
	p := Problem{Position: Position{Path: "a\x1b[2J", Line: 3}, Warning: true, Message: "b\nc\u202e", Hint: "d\r"}
	if got, want := p.String(), `a\x1b[2J:3: warning: b\nc\u202e`+"\n"+`hint: d\r`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCollectorSortsAndDropsRepeats(t *testing.T) {
	var c Collector
	c.Warnf(Position{"b", 1}, NoEffect, "", "odd")
	if c.HasErrors() || !c.Check(Position{"a", 1}, nil) {
		t.Error("a warning or a nil error counts as an error")
	}
	for range 2 {
		c.Check(Position{"a", 10}, Errorf("fix it", "bad %d", 1))
		c.Check(Position{"a", 9}, errors.New("plain"))
	}
	if got, want := c.Problems().String(), "a:9: plain\na:10: bad 1\nhint: fix it\nb:1: warning: odd [no-effect]"; got != want || !c.HasErrors() {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWarningsCannotHideAnError(t *testing.T) {
	var c Collector
	for line := range 2 * maxProblems {
		c.Warnf(Position{"a", line}, NoEffect, "", "odd")
	}
	c.Errorf(Position{"z", 1}, "", "bad")
	if all := c.Problems(); len(all) != maxProblems+2 || len(all.Errors()) != 1 {
		t.Errorf("%d problems, %d errors", len(all), len(all.Errors()))
	}
}
