package codec_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/words"
)

// generator fills records at random, whatever fields they come to have. One seed gives the same
// records for any quote.
type generator struct {
	*rand.Rand
	quote string
}

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func generate[T any](g generator) (value T) {
	g.fill(reflect.ValueOf(&value).Elem(), 0)
	return value
}

func (g generator) fill(v reflect.Value, depth int) {
	switch v.Kind() {
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(time.Unix(g.Int64N(1<<32), g.Int64N(1e9)).UTC()))
			return
		}
		for i := range v.NumField() {
			if g.IntN(4) > 0 {
				g.fill(v.Field(i), depth+1)
			}
		}
		g.makeValid(v)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		g.fill(v.Elem(), depth)
	case reflect.Slice:
		for i := 0; depth < 5 && i < 2; i++ {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			g.fill(v.Index(i), depth+1)
		}
	case reflect.Map:
		key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		g.fill(key, depth)
		g.fill(element, depth+1)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, element)
	case reflect.String:
		v.SetString(pick(g, "a", "web@1.service", "<\"`{x}\\\n", "é世"))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Uint64:
		v.SetUint(g.Uint64())
	default:
		v.SetInt(g.Int64())
	}
}

// makeValid keeps to what the records' comments promise of their fields.
func (g generator) makeValid(v reflect.Value) {
	switch r := v.Addr().Interface().(type) {
	case *record.Reason:
		r.Code = pick(g, record.InvalidFile, record.TemplateFails, record.RolesDisagree, record.DeadlinePassed, record.RuledOut, record.Sentence)
		r.Quote = g.quote
	case *record.Machine:
		r.Departure = pick(g, record.Unannounced, record.DaemonStopped, record.ShutDown)
	case *record.Rollout:
		r.Phase = pick(g, record.Canary, record.Rolling)
		if r.Failure != nil {
			r.Phase = pick(g, record.Halted, record.RolledBack)
		}
	}
}

func randomState(seed uint64, quote string) *record.State {
	g, state := generator{rand.New(rand.NewPCG(seed, 0)), quote}, record.NewState()
	state.Head = generate[record.Head](g)
	state.Intent = generate[record.Intent](g)
	state.Machines["a"] = generate[record.Machine](g)
	state.Reports["a"] = generate[record.Report](g)
	state.Assignments["a"] = generate[record.Assignment](g)
	for i := range state.Assignments["a"].Copies {
		c := &state.Assignments["a"].Copies[i]
		c.Unit = fmt.Sprint(i, c.Unit)
		c.Phase = []record.Phase{record.Prepare, record.Run, record.Leave, record.Gone}[(seed+uint64(i))%4]
	}
	state.Overrides["a"] = generate[record.Override](g)
	state.Rollouts["a"] = generate[record.Rollout](g)
	return state
}

var recordKeys = []record.Key{
	record.HeadKey, record.IntentKey, record.MachineKind.Of("a"), record.ReportKind.Of("a"),
	record.AssignmentKind.Of("a"), record.OverrideKind.Of("a"), record.RolloutKind.Of("a"),
}

func TestRecordsComeBackWholeAndWithoutQuotes(t *testing.T) {
	for seed := range uint64(200) {
		written, got := randomState(seed, "hunter2"), record.NewState()
		for _, key := range recordKeys {
			value := encode(written, key)
			if bytes.Contains(value, []byte("hunter2")) {
				t.Fatalf("seed %d: a quote is stored in %s", seed, value)
			}
			codec.Apply(got, codec.Entry{Key: key, Value: value})
		}
		clear(got.Modified)
		if want := randomState(seed, ""); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: got\n%+v\nwant\n%+v", seed, got, want)
		}
	}
}

func TestAnAssignmentThatCouldHideARunningCopyIsUnreadable(t *testing.T) {
	key := record.AssignmentKind.Of("a")
	for name, copies := range map[string][]record.Copy{
		"an unknown phase": {{Unit: "a.service", Phase: "linger"}},
		"out of order":     {{Unit: "b.service", Phase: record.Run}, {Unit: "a.service", Phase: record.Run}},
	} {
		state := stateOf(codec.Entry{Key: key, Value: codec.Assignment(record.Assignment{Serial: 1, Copies: copies}, nil)})
		if state.Damage(key).IsZero() {
			t.Errorf("%s is taken for sound", name)
		}
	}
}

func TestDamageIsReportedAndEndsWithTheNextWrite(t *testing.T) {
	for value, want := range map[string]record.Code{
		"":                            record.UnreadableRecord,
		"hunter2":                     record.UnreadableRecord,
		"null":                        record.UnreadableRecord,
		`{"record":{}}`:               record.UnreadableRecord,
		`{"format":1,"record":{`:      record.UnreadableRecord,
		`{"format":1,"record":["x"]}`: record.UnreadableRecord,
		"\x1f\x8bhunter2":             record.UnreadableRecord,
		`{"format":2,"record":{}}`:    record.NewerRecord,
		`{"record":["x"],"format":2}`: record.NewerRecord,
	} {
		for _, key := range recordKeys {
			sound := codec.Entry{Key: key, Value: encode(randomState(1, ""), key), Revision: 1}
			state := stateOf(sound, codec.Entry{Key: key, Value: []byte(value), Revision: 2})
			damage := state.Unreadable[key]
			if damage.Reason.Code != want || damage.Revision != 2 || bytes.Contains(fmt.Append(nil, damage), []byte("hunter2")) {
				t.Errorf("%s = %q gives %+v, want %s", key, value, damage, want)
			}
			if left := encode(state, key); !bytes.Equal(left, encode(record.NewState(), key)) {
				t.Errorf("%s = %q leaves %s", key, value, left)
			}
			if _, known := state.Machines["a"]; known != (key.Kind == record.MachineKind) {
				t.Errorf("after damage to %s, the machine is known: %v", key, known)
			}
			codec.Apply(state, sound)
			same(t, state, stateOf(sound))
			codec.Apply(state, codec.Entry{Key: key, Deleted: true})
			same(t, state, record.NewState())
		}
	}
}

// FuzzApply checks that no value disturbs another key, and that what can be read can be worded and written again.
func FuzzApply(f *testing.F) {
	for _, e := range firstRelease(f) {
		f.Add(e.Key.String(), e.Value)
	}
	others := randomState(1, "")
	for _, key := range recordKeys {
		f.Add(key.String(), encode(others, key))
	}
	f.Add("later/a", []byte("\x1f\x8b"))
	f.Fuzz(func(t *testing.T, name string, value []byte) {
		key, state := record.ParseKey(name), others.Clone()
		codec.Apply(state, codec.Entry{Key: key, Value: value, Revision: 1})
		for _, other := range recordKeys {
			if other != key && !bytes.Equal(encode(state, other), encode(others, other)) {
				t.Fatalf("%s has changed", other)
			}
		}
		_ = words.Sentence(state.Damage(key).Or(state.Rollouts[key.Name].Reason()))
		if again := stateOf(codec.Entry{Key: key, Value: encode(state, key)}); len(again.Unreadable) > 0 {
			t.Fatalf("it cannot be read once it is written again: %s", encode(state, key))
		}
	})
}
