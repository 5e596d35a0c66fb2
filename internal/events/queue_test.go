package events_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"steward/internal/events"
	"steward/internal/record"
)

var start = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

// However the batches fall, the store ends up with the first three and the latest of each series, and with every other event.
func TestASeriesTakesTheSameRoomHoweverLongItLasts(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var queue events.Queue
		stored := map[record.Key]record.Event{}
		flush := func() {
			batch := queue.Take()
			for _, e := range batch.Added {
				if _, taken := stored[e.Key()]; taken {
					t.Fatalf("seed %d: two events have the key %s", seed, e.Key())
				}
				stored[e.Key()] = e
			}
			for _, key := range batch.Dropped {
				if _, exists := stored[key]; !exists {
					t.Fatalf("seed %d: %s is dropped, and was never stored", seed, key)
				}
				delete(stored, key)
			}
		}

		now, happened := start, map[string]int{}
		for i := range 300 {
			now = now.Add(time.Duration(random.IntN(4)-1) * time.Second) // The clock may stand still, or go back.
			unit := fmt.Sprint("loop-", random.IntN(3))
			if random.IntN(10) == 0 {
				unit = fmt.Sprint("once-", i)
			}
			happened[unit]++
			queue.Add(now, record.Event{Kind: record.CopyCrashed, Unit: unit})
			if random.IntN(5) == 0 {
				flush()
			}
		}
		flush()

		kept, counted := map[string]int{}, map[string]int{}
		for _, e := range stored {
			kept[e.Unit]++
			counted[e.Unit] = max(counted[e.Unit], kept[e.Unit], e.Times)
		}
		for unit, n := range happened {
			if kept[unit] != min(n, 4) || counted[unit] != n {
				t.Errorf("seed %d: of %d events of %s, %d are kept, and they count %d", seed, n, unit, kept[unit], counted[unit])
			}
		}
	}
}

func TestAnHourlyRunIsNoSeries(t *testing.T) {
	var queue events.Queue
	for hour := range 24 {
		queue.Add(start.Add(time.Duration(hour)*time.Hour), record.Event{Kind: record.RunFinished, Unit: "backup.service"})
	}
	if batch := queue.Take(); len(batch.Added) != 24 {
		t.Errorf("%d of 24 runs are kept", len(batch.Added))
	}
}

func TestAFloodDuringAnOutageIsBoundedAndSparesTheRest(t *testing.T) {
	var queue events.Queue
	room := record.FailureShelf.Room()
	for i := range 2 * room {
		queue.Add(start, record.Event{Kind: record.CopyCrashed, Unit: fmt.Sprint("web@", i)})
	}
	queue.Add(start, record.Event{Kind: record.MachineLost, Machine: "a"})
	if added := queue.Take().Added; len(added) != room+1 || added[room].Kind != record.MachineLost {
		t.Errorf("%d events wait, and the last is %+v", len(added), added[len(added)-1])
	}
}
