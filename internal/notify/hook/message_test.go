package hook

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"steward/internal/record"
)

func TestAMessageHasTheNewsAndNothingPrivate(t *testing.T) {
	check := record.Reason{Code: record.CheckFails, Detail: "hunter2", Quote: "hunter2"}
	m := Compose("production", []record.Event{
		{Kind: record.CopyStarted, Unit: "web.service"},
		{Kind: record.RolloutUndone, Unit: "web.service", Reason: check},
		{Kind: record.MachineLost, Machine: "a"},
		{Kind: record.MachineLost, Machine: "b"},
	}, time.Now())
	want := "`steward/production`: machine lost (2), rollout rolled back\n```\n" +
		"rollout rolled back: web.service: its health check fails: see 'stewardd status'\nmachine lost: a\nmachine lost: b\n```"
	if m.Text != want {
		t.Errorf("got %s\nwant %s", m.Text, want)
	}
	if body, _ := json.Marshal(m); len(m.Events) != 3 || strings.Contains(string(body), "hunter2") {
		t.Errorf("the body is %s", body)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const note = "```\n<!channel> <https://example.com|here> @here & *bold*"
	m := Compose("x", []record.Event{{Kind: record.CommitHeld, Commit: "c1", Reason: (&record.Pause{By: "ann", Note: note}).Reason()}}, time.Now())
	const want = "''' &lt;!channel&gt; &lt;https://example.com|here&gt; @\u200bhere &amp; *bold*\n```"
	if !strings.HasSuffix(m.Text, want) || strings.Count(m.Text, "```") != 2 || !strings.HasSuffix(m.Events[0].Reason, note) {
		t.Errorf("got %+v", m)
	}
}

func TestAFloodIsCountedAndHidesNothingElse(t *testing.T) {
	var flood []record.Event
	for _, kind := range kinds {
		for i := range 1000 {
			flood = append(flood, record.Event{Kind: kind, Unit: fmt.Sprintf("%s@%d.service", strings.Repeat("web", 40), i)})
		}
	}
	m := Compose(record.ClusterName(strings.Repeat("x", 128)), flood, time.Now())
	if len(m.Text) > 2000 || len(m.Events) != maxEvents*len(kinds) || m.Counts[record.MachineLost] != 1000 {
		t.Errorf("there are %d bytes of text, %d events and the counts %v", len(m.Text), len(m.Events), m.Counts)
	}
	for _, want := range []string{"unit unplaced (1000)", "\nunit unplaced: web", "more; see stewardd events"} {
		if !strings.Contains(m.Text, want) {
			t.Errorf("%q is missing from %s", want, m.Text)
		}
	}
}
