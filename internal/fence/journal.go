package fence

import (
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/journal"
)

const (
	journalBacklog = 4096
	// journalPatience is within watchdogSlack, so that a guard still ends by itself while journald hangs.
	journalPatience = 200 * time.Millisecond
)

// Journal is a writer of log lines that never waits for journald. What journald does not take in time is lost.
type Journal struct {
	// lines has "" to mark the end.
	lines chan string
	ended chan struct{}
}

// OpenJournal returns a journal, which must be closed just before the process ends.
func OpenJournal() *Journal {
	j := &Journal{lines: make(chan string, journalBacklog), ended: make(chan struct{})}
	go j.send()
	return j
}

func (j *Journal) send() {
	defer close(j.ended)
	for line := <-j.lines; line != ""; line = <-j.lines {
		// There is nowhere to tell of a failure.
		_ = journal.Send(strings.TrimSuffix(line, "\n"), journal.PriInfo, map[string]string{"SYSLOG_IDENTIFIER": "stewardd"})
	}
}

// Write queues one line, or drops it if the queue is full.
func (j *Journal) Write(line []byte) (int, error) {
	j.queue(string(line))
	return len(line), nil
}

func (j *Journal) queue(line string) {
	select {
	case j.lines <- line:
	default:
	}
}

// Close gives the queued lines a moment to be sent.
func (j *Journal) Close() {
	j.queue("")
	select {
	case <-j.ended:
	case <-time.After(journalPatience):
	}
}
