package events

import (
	"maps"
	"slices"
	"time"

	"steward/internal/record"
)

const (
	// keptRepeats is how many events of a series are kept beside its latest.
	keptRepeats = 3
	// seriesGap ends a series. It is far above the longest wait between two runs of a crash loop, and below an hourly timer's.
	seriesGap = 30 * time.Minute
	// maxSeries bounds the memory that a host can take with ever new reasons. Past it, every series begins again.
	maxSeries = 200_000
)

// Queue has the events that are on their way to the store. The zero value is empty.
//
// Of a series of like events, such as a crash loop's, the first few and the latest are kept. So a series takes the
// same room however long it lasts.
type Queue struct {
	// latest is the time of the last event of Add.
	latest time.Time
	series map[likeness]series
	// swept is when the series that had ended were last forgotten.
	swept   time.Time
	added   map[record.Shelf]map[record.Key]record.Event
	dropped []record.Key
}

// likeness is what the events of a series have in common.
type likeness struct {
	kind                            record.EventKind
	unit, machine, from, to, commit string
	// code and blamed are the reason's code and commit.
	code   record.Code
	blamed string
}

type series struct {
	length int
	last   record.Key
	lastAt time.Time
}

// Batch is the events to store, in order, and the stored ones that they stand for.
type Batch struct {
	Added   []record.Event
	Dropped []record.Key
}

// Add gives events their time, in this order. One whose shelf has more waiting than it keeps is lost.
func (q *Queue) Add(now time.Time, events ...record.Event) {
	if len(q.series) > maxSeries {
		clear(q.series)
	}
	if now.Sub(q.swept) > seriesGap {
		maps.DeleteFunc(q.series, func(_ likeness, s series) bool { return now.Sub(s.lastAt) > seriesGap })
		q.swept = now
	}
	for _, e := range events {
		e.At = q.nextTime(now)
		q.add(e)
	}
}

// AddLate is Add for events that were found some time after they happened. Each call must have another time,
// and one that Add has not been given.
func (q *Queue) AddLate(then time.Time, events ...record.Event) {
	for i, e := range events {
		e.At = then.UTC().Add(time.Duration(i))
		q.add(e)
	}
}

// nextTime rises with each call, even if the clock is set back, since an event's time is its key.
func (q *Queue) nextTime(now time.Time) time.Time {
	q.latest = q.latest.Add(time.Nanosecond)
	if now := now.UTC().Round(0); now.After(q.latest) {
		q.latest = now
	}
	return q.latest
}

func (q *Queue) add(e record.Event) {
	if q.added == nil {
		q.added = map[record.Shelf]map[record.Key]record.Event{}
	}
	if q.series == nil {
		q.series = map[likeness]series{}
	}
	shelf := e.Shelf()
	if q.added[shelf] == nil {
		q.added[shelf] = map[record.Key]record.Event{}
	}
	waiting := q.added[shelf]
	if len(waiting) >= shelf.Room() {
		return
	}
	like := likeness{e.Kind, e.Unit, e.Machine, e.From, e.To, e.Commit, e.Reason.Code, e.Reason.Commit}
	s := q.series[like]
	if e.At.Sub(s.lastAt) > seriesGap {
		s = series{}
	}
	if s.length > keptRepeats {
		e.Times = s.length + 1
		if _, isWaiting := waiting[s.last]; !isWaiting {
			q.dropped = append(q.dropped, s.last)
		}
		delete(waiting, s.last)
	}
	q.series[like] = series{s.length + 1, e.Key(), e.At}
	waiting[e.Key()] = e
}

// Take empties the queue. Its batch must be stored before the next.
func (q *Queue) Take() Batch {
	batch := Batch{Dropped: q.dropped}
	for _, waiting := range q.added {
		batch.Added = slices.AppendSeq(batch.Added, maps.Values(waiting))
	}
	slices.SortFunc(batch.Added, func(a, b record.Event) int { return a.At.Compare(b.At) })
	q.added, q.dropped = nil, nil
	return batch
}
