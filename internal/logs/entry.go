// Package logs gathers the journals of a unit's copies from their machines, and merges them in time.
//
// The machine that is asked for logs writes a [record.Ask] for each machine that has some. Each of those
// connects to it and sends its lines, so a host needs no open port and the store sees no line.
package logs

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"
)

const (
	// MaxLast and MaxHeld bound the lines, and the bytes of them, that are held in memory to find the last ones.
	MaxLast = 10_000
	MaxHeld = 8 << 20
	// MaxText is where a line is cut.
	MaxText = 16 << 10
	// maxEntry has room for a line of which JSON escapes every byte.
	maxEntry = 8 * MaxText
	// backlog is how many entries may wait between two goroutines.
	backlog = 64
)

// Entry is one value of a stream of logs: a line, a problem, or the mark that says it has caught up.
type Entry struct {
	Time    time.Time `json:"time,omitzero"`
	Machine string    `json:"machine,omitempty"`
	Unit    string    `json:"unit,omitempty"`
	Text    string    `json:"text,omitempty"`
	// Problem says why lines of Machine are missing.
	Problem string `json:"problem,omitempty"`
	// CaughtUp comes after the lines that were there already. A stream that ends without it is incomplete.
	CaughtUp bool `json:"caughtUp,omitempty"`
}

// IsLine reports whether the entry is a line of a journal.
func (e Entry) IsLine() bool { return e.Unit != "" }

// A Source sends entries until it has no more, or ctx ends. It does not close the channel.
type Source func(ctx context.Context, into chan<- Entry) error

// Send waits until an entry is taken, or ctx ends.
func Send(ctx context.Context, into chan<- Entry, e Entry) error {
	select {
	case into <- e:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Pipe runs a source, and has take consume its entries. more says that another is waiting, so that a flush can be put off.
func Pipe(ctx context.Context, source Source, take func(e Entry, more bool) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	entries := make(chan Entry, backlog)
	var sourceErr, takeErr error
	go func() {
		defer close(entries)
		sourceErr = source(ctx, entries)
	}()
	for e := range entries {
		if takeErr == nil {
			takeErr = take(e, len(entries) > 0)
		}
		if takeErr != nil {
			cancel()
		}
	}
	if takeErr != nil {
		return takeErr
	}
	return sourceErr
}

// Write writes a source's entries as JSON, one a line. It calls flush whenever it has written all that is there.
func Write(ctx context.Context, source Source, w io.Writer, flush func() error) error {
	buffered := bufio.NewWriterSize(w, 32<<10)
	encoder := json.NewEncoder(buffered)
	encoder.SetEscapeHTML(false)
	return Pipe(ctx, source, func(e Entry, more bool) error {
		if err := encoder.Encode(e); err != nil || more {
			return err
		}
		return errors.Join(buffered.Flush(), flush())
	})
}

// From is the source of the entries that [Write] has written. Only closing r ends a read of it.
func From(r io.Reader) Source {
	return func(ctx context.Context, into chan<- Entry) error {
		lines := bufio.NewScanner(r)
		lines.Buffer(make([]byte, 32<<10), maxEntry)
		for lines.Scan() {
			var e Entry
			if json.Unmarshal(lines.Bytes(), &e) != nil {
				return io.ErrUnexpectedEOF // It is the part of a line that a broken connection has left.
			}
			if err := Send(ctx, into, e); err != nil {
				return err
			}
		}
		return lines.Err()
	}
}
