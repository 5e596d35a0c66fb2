package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"steward/internal/logs"
	"steward/internal/record"
)

// maxReaders is how many requests one host answers at once. Each takes a process.
const maxReaders = 32

// Reader answers queries from this host's journal.
type Reader struct {
	ledger *Ledger
	slots  chan struct{}
}

// NewReader returns a reader of the lines that a ledger covers.
func NewReader(ledger *Ledger) *Reader { return &Reader{ledger, make(chan struct{}, maxReaders)} }

// Read returns the source of a query's lines, the oldest first.
func (r *Reader) Read(query record.LogQuery) logs.Source {
	return func(ctx context.Context, into chan<- logs.Entry) error {
		select {
		case r.slots <- struct{}{}:
			defer func() { <-r.slots }()
		default:
			return fmt.Errorf("it is sending logs to %d others already", maxReaders)
		}
		if query.Failure {
			awaitPendingLines(ctx)
		}
		now := time.Now()
		a := answer{ledger: r.ledger, query: query, into: into, after: query.After}
		if since := now.Add(-query.Within); query.Within > 0 && since.After(a.after) {
			a.after = since
		}
		if err := a.sendBacklog(ctx, now); err != nil {
			return err
		}
		if err := logs.Send(ctx, into, logs.Entry{CaughtUp: true}); err != nil || !query.Follow {
			return err
		}
		a.after = now
		return a.follow(ctx)
	}
}

// An answer is one query being answered.
type answer struct {
	ledger *Ledger
	query  record.LogQuery
	into   chan<- logs.Entry
	// after is the time up to which no line is wanted.
	after time.Time
}

// scan gives take the lines that were steward's. journalctl also matches others, such as those of a slice's members.
func (a *answer) scan(ctx context.Context, accounts map[string]account, flags []string, take func(line) error) error {
	if len(accounts) == 0 {
		return nil // With no unit, journalctl would read everything.
	}
	after := a.after
	return scan(ctx, slices.Sorted(maps.Keys(accounts)), after, flags, func(l line) error {
		if _, isAsked := accounts[l.Unit]; !isAsked || !l.Time.After(after) || !a.ledger.covers(l) {
			return nil
		}
		return take(l)
	})
}

// sendBacklog sends the lines up to a time. Later ones are for follow to send.
func (a *answer) sendBacklog(ctx context.Context, until time.Time) error {
	accounts, _ := a.ledger.matching(a.query.Units)
	if a.query.Failure {
		maps.DeleteFunc(accounts, func(_ string, account account) bool { return account.Failure.Run == "" })
	}
	if a.query.Last == 0 {
		return a.scan(ctx, accounts, nil, func(l line) error {
			if l.Time.After(until) {
				return errEnough
			}
			return logs.Send(ctx, a.into, l.Entry)
		})
	}
	t := newTail(a.query, accounts, until)
	if err := a.scan(ctx, accounts, []string{"--reverse"}, t.take); err != nil {
		return err
	}
	for _, e := range slices.Backward(t.lines) {
		if err := logs.Send(ctx, a.into, e); err != nil {
			return err
		}
	}
	return nil
}

// follow sends new lines until ctx ends. journalctl is started again whenever another of the units arrives.
func (a *answer) follow(ctx context.Context) error {
	for ctx.Err() == nil {
		if err := a.followUntilArrival(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (a *answer) followUntilArrival(ctx context.Context) error {
	accounts, _ := a.ledger.matching(a.query.Units)
	var watching sync.WaitGroup
	defer watching.Wait()
	untilArrival, cancel := context.WithCancel(ctx)
	defer cancel()
	watching.Go(func() {
		defer cancel()
		a.awaitArrival(untilArrival, accounts)
	})
	err := a.scan(untilArrival, accounts, []string{"--follow", "--no-tail"}, func(l line) error {
		a.after = l.Time
		return logs.Send(ctx, a.into, l.Entry)
	})
	if len(accounts) == 0 {
		<-untilArrival.Done()
	}
	if untilArrival.Err() != nil {
		return nil
	}
	return cmp.Or(err, errors.New("journalctl has stopped following"))
}

// awaitArrival returns when the query matches a unit that it did not, or ctx ends.
func (a *answer) awaitArrival(ctx context.Context, known map[string]account) {
	for {
		accounts, arrival := a.ledger.matching(a.query.Units)
		for unit := range accounts {
			if _, isKnown := known[unit]; !isKnown {
				return
			}
		}
		select {
		case <-arrival:
		case <-ctx.Done():
			return
		}
	}
}
