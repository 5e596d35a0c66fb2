package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"steward/internal/view"
	"steward/manifest/diag"
)

// meter shows progress: on a terminal in one line that it rewrites, elsewhere in a line now and then.
type meter struct {
	out io.Writer

	mu      sync.Mutex
	line    string
	printed string
	shown   time.Time
	timer   *time.Timer
}

func (m *meter) show(p view.Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.line = "waiting"
	if p.Total > 0 {
		m.line = fmt.Sprintf("%d of %d ready", p.Done, p.Total)
	}
	if len(p.Details) > 0 {
		m.line += ": " + diag.Printable(p.Details[0])
	}
	if file, ok := m.out.(*os.File); ok && isTerminal(file) {
		line := []rune(m.line)
		if width, _, _ := term.GetSize(int(file.Fd())); width > 0 {
			line = line[:min(len(line), width-1)]
		}
		fmt.Fprint(m.out, "\r\x1b[K", string(line))
	} else if m.timer == nil {
		m.timer = time.AfterFunc(time.Until(m.shown.Add(quietFor)), m.log)
	}
}

func (m *meter) log() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.line != m.printed {
		fmt.Fprintln(m.out, m.line)
	}
	m.printed = m.line
	m.shown = time.Now()
	m.timer = nil
}

func (m *meter) clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.printed = m.line // A timer that has fired already then prints nothing.
	if m.timer != nil {
		m.timer.Stop()
	}
	if m.line != "" && isTerminal(m.out) {
		fmt.Fprint(m.out, "\r\x1b[K")
	}
}
