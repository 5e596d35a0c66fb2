package hook

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"steward/internal/events"
	"steward/internal/notify/post"
	"steward/internal/record"
	"steward/internal/words"
)

const (
	// maxEvents is how many of each kind a message lists, and maxLines how many of those its text has.
	maxEvents = 20
	maxLines  = 5
	// maxLine and maxText keep the text within the 2,000 characters of the strictest chats.
	maxLine = 400
	maxText = 1700
)

// kinds lists the events that are posted, the gravest first.
var kinds = []record.EventKind{
	record.MassLossNoticed, record.MachineLost, record.RolloutUndone, record.RolloutHalted,
	record.CommitRejected, record.CommitHeld, record.UnitUnplaced,
}

// IsNews reports whether an event is one to post.
func IsNews(e record.Event) bool { return slices.Contains(kinds, e.Kind) }

// Message is the body of a post.
type Message struct {
	// Text is all that a chat shows.
	Text    string             `json:"text"`
	Cluster record.ClusterName `json:"cluster"`
	// Sent lets a receiver refuse a replay.
	Sent time.Time `json:"sent"`
	// Events has the first few of each kind, and Counts says how many there were. A greeting has none.
	Events []events.Event           `json:"events"`
	Counts map[record.EventKind]int `json:"counts"`
}

// Compose makes one message of any number of events, which have the oldest first. With no news among them it is a
// greeting. It says no more than the status page would.
func Compose(cluster record.ClusterName, happened []record.Event, now time.Time) Message {
	m := Message{Cluster: cluster, Sent: now.UTC().Truncate(time.Second), Events: []events.Event{}, Counts: map[record.EventKind]int{}}
	for _, e := range happened {
		if !IsNews(e) {
			continue
		}
		m.Counts[e.Kind]++
		if m.Counts[e.Kind] <= maxEvents {
			shown := events.Show(e)
			shown.Reason = words.Public(e.Reason).String()
			m.Events = append(m.Events, shown)
		}
	}
	m.Text = m.text()
	return m
}

// text has a heading in steward's own words, and then the events in a block of code, where chats read no markup.
func (m Message) text() string {
	heading := "`steward/" + string(m.Cluster) + "`"
	if len(m.Events) == 0 {
		return heading + " posts here when an update fails, a commit is refused, a machine is lost or a unit has nowhere to run"
	}
	var headlines []string
	total := 0
	for _, kind := range kinds {
		n := m.Counts[kind]
		total += n
		if n == 1 {
			headlines = append(headlines, words.Headline(kind))
		} else if n > 1 {
			headlines = append(headlines, fmt.Sprintf("%s (%d)", words.Headline(kind), n))
		}
	}
	lines := m.lines()
	if more := total - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more; see stewardd events", more))
	}
	return heading + ": " + strings.Join(headlines, ", ") + "\n```\n" + strings.Join(lines, "\n") + "\n```"
}

// lines takes one event of each kind in turn, so that a flood of one kind hides no other, and gives them in their order.
func (m Message) lines() []string {
	lines := make([]string, len(m.Events))
	turns := make([][]int, maxEvents)
	seen := map[record.EventKind]int{}
	for i, e := range m.Events {
		turns[seen[e.Kind]] = append(turns[seen[e.Kind]], i)
		seen[e.Kind]++
	}
	room := maxText - len(m.Cluster) - 200 // That leaves enough for the heading.
	for _, i := range slices.Concat(turns[:maxLines]...) {
		e := m.Events[i]
		line := asText(post.Line(strings.TrimSuffix(e.Headline+": "+e.Text(e.Reason), ": "), maxLine))
		if len(line) < room {
			lines[i] = line
			room -= len(line) + 1
		}
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

var (
	// Slack reads mentions and links between angle brackets even in a block of code, and a backtick could end that.
	escapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'")
	// Other chats that take Slack's posts find these mentions in plain text.
	mention = regexp.MustCompile(`(?i)@(channel|here|everyone|all)\b`)
)

func asText(line string) string { return mention.ReplaceAllString(escapes.Replace(line), "@\u200b$1") }
