package view

import (
	"fmt"
	"strings"

	"steward/internal/cluster"
	"steward/internal/commits"
	"steward/planner"
)

// Tone is how much something matters, wherever it is shown.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Warning Tone = "warning"
	Bad     Tone = "bad"
)

// Tone says whether being present or absent in this way is trouble.
func (p Presence) Tone() Tone {
	return map[Presence]Tone{Alive: Good, Stopped: Warning, Left: Warning, Lost: Bad}[p]
}

// Tone says whether a copy is well, on its way, or in trouble.
func (c Copy) Tone() Tone {
	switch {
	case c.Settled && c.State.Well():
		return Good
	case c.Health == planner.Unhealthy, c.State == planner.Failed, c.State == planner.Blocked, c.State == planner.Missing:
		return Bad
	}
	return Warning
}

// Notice is something that concerns the whole cluster.
type Notice struct {
	Tone           Tone
	Headline, Text string
	// Details are sentences of steward's. Problems are path:line: message, and may quote a file.
	Details, Problems []string
}

// Notices lists them, starting with what most decides whether a push goes live.
func (s Status) Notices() []Notice {
	var notices []Notice
	add := func(when bool, tone Tone, headline, text string) {
		if when {
			notices = append(notices, Notice{Tone: tone, Headline: headline, Text: text})
		}
	}
	add(s.Stale != "", Bad, "Stale", StaleText(s.Stale))
	add(s.StoreProblem != "", Bad, "The store has a problem", s.StoreProblem)
	add(s.Recovering, Warning, "Recovering", "the store was wiped or restored; no one-copy unit starts until `stewardd resume`")
	add(s.FetchError != "", Bad, "Cannot fetch", FetchText(s.FetchError))
	if s.Refusal != nil {
		notices = append(notices, Refused(s.Announced, s.Commit, s.Refusal))
	}
	for _, r := range s.Rollouts {
		add(r.Failure != nil && r.Failure.RolledBack, Bad, "Rolled back", r.String())
		add(r.Failure != nil && !r.Failure.RolledBack, Bad, "Rollout halted", r.String())
	}
	if s.Pause != nil {
		add(true, Warning, "Paused", s.Pause.String())
	}
	add(s.Leader == "" && s.Stale == "", Warning, "No leader", "nothing is fetched or moved until a machine leads")
	return notices
}

// StaleText says that only this host is shown, and why.
func StaleText(why string) string { return "stale: showing only this host, because " + why }

// FetchText says that the leader's last fetch failed, and why.
func FetchText(why string) string {
	return "the leader cannot fetch " + strings.TrimPrefix(why, "cannot fetch ")
}

// Refused says that the announced commit is rejected or held.
func Refused(announced, accepted string, refusal *cluster.Refusal) Notice {
	running := "nothing has been accepted yet"
	if accepted != "" {
		running = "still running " + commits.Short(accepted)
	}
	n := Notice{Headline: "The latest commit is " + refusal.Verdict(), Text: fmt.Sprintf("commit %s %s; %s", commits.Short(announced), refusal.Verdict(), running)}
	if n.Tone, n.Problems = Bad, refusal.Problems; refusal.Held {
		n.Tone, n.Details, n.Problems = Warning, refusal.Problems, nil
	}
	return n
}
