package logs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"steward/internal/record"
)

const (
	// reorderFor is how long new lines wait for earlier ones from other machines.
	reorderFor = 100 * time.Millisecond
	// maxBatch bounds the new lines of one machine that wait so.
	maxBatch = 4 * backlog
	// maxSilence is how long a machine may hold up the others' lines.
	maxSilence = 30 * time.Second
	// askAgainAfter is how long a machine that is followed is left alone after its answer has broken off.
	askAgainAfter = time.Second
)

var errBrokeOff = errors.New("its answer broke off")

// A Gathering is one request for logs.
type Gathering struct {
	Query record.LogQuery
	// After has, for each machine of which the reader has had lines before, the time of the latest.
	After map[string]time.Time
	// Targets gives the machines to ask as they are now. It is asked again while lines are followed.
	Targets func() []Target
	// Ask returns the source of one machine's lines, the oldest first.
	Ask func(machine string, query record.LogQuery) Source
}

// A feed is what is known of one machine's answers.
type feed struct {
	machine string
	// entries is closed when an answer ends. It is nil while no answer is being read.
	entries chan Entry
	// cancel ends that answer.
	cancel context.CancelFunc
	// latest is the time of its latest line.
	latest time.Time
	// problem has been told of already. ended is when the last answer ended.
	problem string
	ended   time.Time
}

// end lets go of the answer that is being read.
func (f *feed) end() {
	f.cancel()
	f.entries, f.ended = nil, time.Now()
}

// A gatherer is a [Gathering] at work.
type gatherer struct {
	Gathering
	into    chan<- Entry
	began   time.Time
	feeds   map[string]*feed
	readers sync.WaitGroup
}

// Run is the [Source] of the merged lines.
func (g Gathering) Run(ctx context.Context, into chan<- Entry) error {
	w := &gatherer{Gathering: g, into: into, began: time.Now(), feeds: map[string]*feed{}}
	defer w.readers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	feeds, err := w.askFirst(ctx)
	if err != nil {
		return err
	}
	if err := w.mergeBacklog(ctx, feeds); err != nil {
		return err
	}
	if err := Send(ctx, into, Entry{CaughtUp: true}); err != nil || !g.Query.Follow {
		return err
	}
	return w.follow(ctx)
}

// askFirst asks the machines that can be asked, and tells of the others.
func (g *gatherer) askFirst(ctx context.Context) (asked []*feed, err error) {
	left := 0
	for _, t := range g.Targets() {
		switch {
		case t.Obstacle != "":
			err = errors.Join(err, g.tell(ctx, g.feedOf(t.Machine), t.Obstacle))
		case len(asked) == MaxMachines:
			left++
		default:
			asked = append(asked, g.ask(ctx, g.feedOf(t.Machine), g.Query))
		}
	}
	if left > 0 {
		problem := fmt.Sprintf("%d more machines were not asked, since one request asks %d; choose some with --machine GLOB", left, MaxMachines)
		err = errors.Join(err, Send(ctx, g.into, Entry{Problem: problem}))
	}
	return asked, err
}

func (g *gatherer) feedOf(machine string) *feed {
	if g.feeds[machine] == nil {
		g.feeds[machine] = &feed{machine: machine, latest: g.After[machine]}
	}
	return g.feeds[machine]
}

// ask begins to read an answer, from the feed's latest line on. Its last entry is a problem, unless it has ended as it should.
func (g *gatherer) ask(ctx context.Context, f *feed, query record.LogQuery) *feed {
	query.After = f.latest
	entries, source := make(chan Entry, backlog), g.Ask(f.machine, query)
	ctx, cancel := context.WithCancel(ctx)
	f.entries, f.cancel = entries, cancel
	g.readers.Go(func() {
		defer close(entries)
		isWhole := false
		err := Pipe(ctx, source, func(e Entry, _ bool) error {
			isWhole = isWhole || e.CaughtUp && !query.Follow || e.Problem != ""
			e.Machine = f.machine // A machine speaks only for itself.
			return Send(ctx, entries, e)
		})
		if err == nil && !isWhole {
			err = errBrokeOff
		}
		if err != nil {
			_ = Send(ctx, entries, Entry{Machine: f.machine, Problem: err.Error()}) // It fails only if nobody reads any more.
		}
	})
	return f
}

// tell passes on a machine's problem, unless that is the one that it had.
func (g *gatherer) tell(ctx context.Context, f *feed, problem string) error {
	if problem == f.problem {
		return nil
	}
	f.problem = problem
	return Send(ctx, g.into, Entry{Machine: f.machine, Problem: problem})
}

// take notes what a feed's channel has given, and passes on a problem.
func (g *gatherer) take(ctx context.Context, f *feed, e Entry, isOpen bool) error {
	switch {
	case !isOpen:
		f.end()
	case e.Problem != "":
		return g.tell(ctx, f, e.Problem)
	case e.CaughtUp:
		f.problem = ""
	default:
		f.latest = e.Time
	}
	return nil
}

// nextOfBacklog waits for a feed's next line. It is zero once the feed has caught up, has ended, or is given up.
func (g *gatherer) nextOfBacklog(ctx context.Context, f *feed) (Entry, error) {
	for {
		select {
		case e, isOpen := <-f.entries: // Its reader closes it when ctx ends.
			if err := g.take(ctx, f, e, isOpen); err != nil || !isOpen || e.CaughtUp {
				return Entry{}, err
			}
			if e.IsLine() {
				return e, nil
			}
		case <-time.After(maxSilence):
			f.end()
			return Entry{}, g.tell(ctx, f, fmt.Sprintf("it has sent nothing for %s", maxSilence))
		}
	}
}

// mergeBacklog sends the lines that were there already, or the last of them, in the order of their times.
func (g *gatherer) mergeBacklog(ctx context.Context, feeds []*feed) error {
	var heads []Entry
	last := lastLines{wanted: g.Query.Last}
	advance := func(f *feed) error {
		e, err := g.nextOfBacklog(ctx, f)
		if e.IsLine() {
			at, _ := slices.BinarySearchFunc(heads, e, byTime)
			heads = slices.Insert(heads, at, e)
		}
		return err
	}
	for _, f := range feeds {
		if err := advance(f); err != nil {
			return err
		}
	}
	for len(heads) > 0 {
		earliest := heads[0]
		heads = slices.Delete(heads, 0, 1)
		if g.Query.Last > 0 {
			last.add(earliest)
		} else if err := Send(ctx, g.into, earliest); err != nil {
			return err
		}
		if err := advance(g.feeds[earliest.Machine]); err != nil {
			return err
		}
	}
	return errors.Join(g.sendAll(ctx, last.entries()), ctx.Err())
}

// lastLines keeps the latest lines, as many as are wanted and fit in [MaxHeld].
type lastLines struct {
	wanted, seen, size int
	kept               []Entry
}

func (l *lastLines) add(e Entry) {
	l.seen++
	l.size += len(e.Text)
	l.kept = append(l.kept, e)
	for len(l.kept) > l.wanted || l.size > MaxHeld {
		l.size -= len(l.kept[0].Text)
		l.kept[0] = Entry{}
		l.kept = l.kept[1:]
	}
}

// entries are the lines, and a problem if some that were wanted have not fitted.
func (l *lastLines) entries() []Entry {
	if len(l.kept) == min(l.wanted, l.seen) {
		return l.kept
	}
	return append(l.kept, Entry{Problem: fmt.Sprintf("only the last %d lines fit in %d MiB; for more, give --since alone", len(l.kept), MaxHeld>>20)})
}

func byTime(a, b Entry) int { return a.Time.Compare(b.Time) }

func (g *gatherer) sendAll(ctx context.Context, lines []Entry) error {
	for _, e := range lines {
		if err := Send(ctx, g.into, e); err != nil {
			return err
		}
	}
	return nil
}
