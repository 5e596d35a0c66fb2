package codec_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/planner/place"
)

var compression = record.Features{record.Compression}

// versionOf makes up a version. As with real ones, no two units share a hash.
func versionOf(unit, commit string) record.Version {
	return record.Version{Commit: fmt.Sprintf("%.20x", sha256.Sum256([]byte(commit))), Hash: fmt.Sprintf("%.20x", sha256.Sum256([]byte(unit+commit))), BasePort: 20000}
}

// crowded returns the records of a machine with some running copies, and with some more that are leaving.
func crowded(running, leaving int, onTrial bool) (record.Assignment, record.Report) {
	families := []string{"thumbnail-resize-worker", "payments-reconciler", "search-index-shard", "notification-sender"}
	a := record.Assignment{Epoch: 99_000_000, Serial: 5_000_000}
	for i := range running + leaving {
		unit := fmt.Sprintf("%s@%d.service", families[i/10_000], i%10_000+1)
		c := record.Copy{Unit: unit, Version: versionOf(unit, "c2"), Phase: record.Run, Port: 20000 + i}
		if i >= running {
			c.Phase, c.WithdrawnAt = record.Leave, a.Serial
		} else if onTrial {
			c.Previous = new(versionOf(unit, "c1"))
		}
		a.Copies = append(a.Copies, c)
	}
	slices.SortFunc(a.Copies, func(a, b record.Copy) int { return strings.Compare(a.Unit, b.Unit) })

	r := record.Report{Epoch: a.Epoch, Serial: a.Serial, SeenEpoch: a.Epoch, Acted: true, Fencing: true}
	for _, c := range a.Copies {
		r.Copies = append(r.Copies, record.CopyReport{
			Unit: c.Unit, Hash: c.Hash, State: record.Running, Load: "loaded", Active: "active", Sub: "running", Health: record.Healthy, Port: c.Port,
		})
	}
	return a, r
}

func TestAFullMachinesRecordsFitInEtcd(t *testing.T) {
	for _, c := range []struct {
		name    string
		leaving int
		onTrial bool
	}{
		{"at the end of a rollout", 0, true},
		{"with as many again leaving", place.MaxCopies, false},
		{"with both at once", place.MaxCopies, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			assignment, report := crowded(place.MaxCopies, c.leaving, c.onTrial)
			a := codec.Entry{Key: record.AssignmentKind.Of("a"), Value: codec.Assignment(assignment, compression)}
			r := codec.Entry{Key: record.ReportKind.Of("a"), Value: codec.Report(report, compression)}
			t.Logf("the assignment takes %d bytes and the report %d, of %d", len(a.Value), len(r.Value), codec.MaxSize)
			if len(a.Value) > codec.MaxSize {
				t.Error("the assignment is too large")
			}
			state := stateOf(a, r)
			if !state.Assignments["a"].SameOrders(assignment) {
				t.Error("the assignment does not come back whole")
			}
			if got := state.Reports["a"]; len(got.Copies) != len(report.Copies) {
				t.Errorf("the report comes back with %d copies, and the problem %+v", len(got.Copies), got.Problem)
			}
		})
	}
}

// The first release cannot read a compressed record, so nothing is compressed unless it must be and may be.
func TestCompressionIsOnlyForWhatNeedsIt(t *testing.T) {
	small, _ := crowded(1000, 0, false)
	same(t, codec.Assignment(small, compression)[0], '{')
	same(t, codec.Oversized(small, nil), record.Reason{})

	large, report := crowded(10_000, 0, false)
	same(t, codec.Assignment(large, nil)[0], '{')
	same(t, codec.Oversized(large, nil), record.Reason{Code: record.AssignmentTooLarge, Count: 10_000})
	same(t, codec.Oversized(large, compression), record.Reason{})

	// What stands in for a report must not say "acted", which would confirm that every copy has stopped.
	state := stateOf(codec.Entry{Key: record.ReportKind.Of("a"), Value: codec.Report(report, nil)})
	same(t, state.Reports["a"], record.Report{
		Epoch: report.Epoch, Serial: report.Serial, SeenEpoch: report.SeenEpoch, Fencing: true,
		Problem: record.Reason{Code: record.ReportTooLarge, Count: 10_000},
	})
}
