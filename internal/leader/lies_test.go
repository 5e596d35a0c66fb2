package leader_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"steward/internal/belief"
	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/transcript"
	"steward/manifest/metadata"
)

// liar fills records with values that mean something to the leader, in places where they may not belong.
type liar struct {
	*rand.Rand
	words   []string
	numbers []int64
}

func (l liar) fill(v reflect.Value, depth int) {
	switch {
	case !v.CanSet() || depth == 0 || l.IntN(3) == 0:
	case v.Kind() == reflect.String:
		v.SetString(l.words[l.IntN(len(l.words))])
	case v.Kind() == reflect.Bool:
		v.SetBool(l.IntN(2) == 0)
	case v.CanInt():
		v.SetInt(l.numbers[l.IntN(len(l.numbers))])
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		l.fill(v.Elem(), depth-1)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.AppendSlice(v, reflect.MakeSlice(v.Type(), 2, 2)))
		for i := range v.Len() {
			l.fill(v.Index(i), depth-1)
		}
	case v.Kind() == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		l.fill(key, depth-1)
		l.fill(value, depth-1)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			l.fill(v.Field(i), depth-1)
		}
	}
}

// play carries out a transcript's commands, one a line.
func (s *scene) play(story string) {
	for line := range strings.Lines(story) {
		words := strings.Fields(line)
		s.Do(words[0], words[1:])
	}
}

// The scene fails at any record that etcd would refuse, which would keep the leader from writing any assignment.
func TestBulkyMetadataLeavesRoomForAFailedRollout(t *testing.T) {
	s := newScene(t)
	s.play(`join a +server
		join x +token=web
		lead a
		unit web.service Role=web
		push
		settle
		claims x bulk=255
		unit web.service Role=web [Service] Environment=VERSION=2
		push +failing
		settle`)
	failure := s.state.Rollouts["web.service"].Failure
	if failure == nil || !maps.Equal(failure.Metadata, metadata.Metadata{"os": "linux", "role": "web"}) {
		t.Errorf("the failure is %.500v", failure)
	}
}

func TestNoLieChangesAnothersAssignment(t *testing.T) {
	const story = `join a +server
		join b +token=db
		join x +token=web
		lead a
		unit db.service Role=db Failover=fenced [Service] StateDirectory=db
		unit pinned.service MachineID=aaaaaaaa
		unit vault.service Global=true Role=db
		unit web.service Role=web Failover=fenced [Service] StateDirectory=web
		unit all.service Global=true
		push
		settle`
	const wipe = `
		wipe
		join a +server
		join b +token=db
		lead a
		fetch
		settle
		join x +token=web`
	for seed := range uint64(60) {
		s := newScene(t)
		s.play(story + transcript.If(seed%2 == 1, wipe))
		head, h := s.state.Head, s.hosts["x"]
		others := map[string]record.Assignment{"a": s.state.Assignments["a"], "b": s.state.Assignments["b"]}
		l := liar{
			Rand: rand.New(rand.NewPCG(seed, 0)),
			words: append(strings.Fields(`db.service pinned.service vault.service web.service all.service role db a running failed done
				blocked missing healthy unhealthy active shut-down keeps-failing`), "", head.Accepted, strings.Repeat("a", 32)),
			numbers: []int64{-1, 0, 1, head.Epoch, head.Epoch + 1, s.state.Revision, math.MaxInt64, math.MinInt64},
		}
		for range 10 {
			machine, report := h.Machine, s.reportOf(h, head.Epoch, 0)
			machine.Features = nil
			l.fill(reflect.ValueOf(&machine).Elem(), 5)
			l.fill(reflect.ValueOf(&report).Elem(), 7)
			s.put(record.MachineKind.Of("x"), codec.Machine(belief.BoundMachine(machine)))
			s.put(record.ReportKind.Of("x"), codec.Report(belief.BoundReport(report), nil))
			s.decide()

			if !reflect.DeepEqual(s.state.Head, head) {
				t.Fatalf("seed %d: the head has become %+v", seed, s.state.Head)
			}
			for name, before := range others {
				if now := s.state.Assignments[name]; !now.SameOrders(before) {
					t.Fatalf("seed %d: %s now has %s", seed, name, transcript.Copies(now.Copies))
				}
			}
			for _, unit := range []string{"db.service", "pinned.service"} {
				if c, _ := s.state.Assignments["x"].Copy(unit); c.Phase != record.Absent {
					t.Fatalf("seed %d: x has been given %s", seed, unit)
				}
			}
		}
	}
}
