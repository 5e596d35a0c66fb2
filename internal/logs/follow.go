package logs

import (
	"context"
	"slices"
	"time"

	"steward/internal/record"
	"steward/internal/wake"
)

// follow sends new lines until ctx ends. It asks each machine that comes to have one of the units, and asks again
// those whose answers have broken off.
func (g *gatherer) follow(ctx context.Context) error {
	for ctx.Err() == nil {
		if err := g.askNew(ctx); err != nil {
			return err
		}
		lines, isBusy, err := g.takeWaiting(ctx)
		if err != nil {
			return err
		}
		slices.SortStableFunc(lines, byTime)
		if err := g.sendAll(ctx, lines); err != nil {
			return err
		}
		if !isBusy {
			wake.Pause(ctx, reorderFor)
		}
	}
	return ctx.Err()
}

func (g *gatherer) askNew(ctx context.Context) error {
	reading := 0
	for _, f := range g.feeds {
		if f.entries != nil {
			reading++
		}
	}
	for _, t := range g.Targets() {
		switch f := g.feedOf(t.Machine); {
		case t.Obstacle != "":
			if f.entries != nil {
				f.end() // The connection of a machine that has lost its power would stay open for minutes.
			}
			if err := g.tell(ctx, f, t.Obstacle); err != nil {
				return err
			}
		case f.entries == nil && reading < MaxMachines && time.Since(f.ended) >= askAgainAfter:
			g.ask(ctx, f, g.laterQuery())
			reading++
		}
	}
	return nil
}

// laterQuery asks for all that the first query would have given by now, but for last lines, which it is too late to merge.
func (g *gatherer) laterQuery() record.LogQuery {
	query := record.LogQuery{Units: g.Query.Units, Within: time.Since(g.began), Follow: true}
	if g.Query.Last == 0 {
		query.Within += g.Query.Within
	}
	return query
}

// takeWaiting returns the lines that have arrived. isBusy says that some machine has more to send at once.
func (g *gatherer) takeWaiting(ctx context.Context) (lines []Entry, isBusy bool, err error) {
	for _, f := range g.feeds {
		taken := 0
		for ; f.entries != nil && taken < maxBatch; taken++ {
			e, isOpen, hasArrived := poll(f.entries)
			if !hasArrived {
				break
			}
			if err := g.take(ctx, f, e, isOpen); err != nil {
				return nil, false, err
			}
			if e.IsLine() {
				lines = append(lines, e)
			}
		}
		isBusy = isBusy || taken >= backlog
	}
	return lines, isBusy, nil
}

func poll(entries <-chan Entry) (e Entry, isOpen, hasArrived bool) {
	select {
	case e, isOpen = <-entries:
		return e, isOpen, true
	default:
		return Entry{}, false, false
	}
}
