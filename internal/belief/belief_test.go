package belief

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/manifest"
	"steward/manifest/metadata"
)

// Whoever adds a field that a host writes must decide what a lie in it can do, and then list it here.
func TestEveryFieldThatAHostWritesHasBeenConsidered(t *testing.T) {
	for typ, considered := range map[reflect.Type]string{
		reflect.TypeFor[record.Machine](): `ID Boot Source Server Hardware Version Features PublicKeys HostKey Listener Tells Facts Settings
			Sources Shadowed Problems FenceDelay StopPost InGrace Departure Shutdown`,
		reflect.TypeFor[record.Report](): `Epoch Serial SeenEpoch SeenUnreadable Commit Metadata Holdings KnowsTies Started Acted Copies
			Fencing Foreign Jobs Artifacts Former Problem`,
		reflect.TypeFor[record.CopyReport](): `Unit Hash Filling State Load Active Sub Reason Health Execution Crashes Runs Unbound Port
			Restart Answer Comparison Version Trial Waived Stale`,
	} {
		for field := range typ.Fields() {
			if !slices.Contains(strings.Fields(considered), field.Name) {
				t.Errorf("what does a lie in %s.%s do?", typ.Name(), field.Name)
			}
		}
	}
}

func TestOnlyAJoinedHostsRecordsChange(t *testing.T) {
	machine := record.Machine{ID: "0123456789abcdef", Departure: record.ShutDown}
	report := record.Report{
		Epoch: 1, Serial: 9, Acted: true, Commit: "old", Metadata: metadata.Metadata{"role": "db"},
		Copies:   []record.CopyReport{{Unit: "db.service"}, {Unit: "web.service"}},
		Holdings: record.Holdings{{Unit: "db.service"}},
		Jobs:     record.Jobs{"backup.timer": {}, "web.service": {}},
	}
	stored := record.NewState()
	stored.Head.Epoch = 1
	for _, name := range []string{"holder", "joined", "revoked"} {
		stored.Machines[name], stored.Reports[name] = machine, report
		stored.Assignments[name] = record.Assignment{Epoch: 1, Serial: 5, Copies: []record.Copy{{Unit: "web.service"}}}
	}
	stored.Enrolments["joined"] = record.Enrolment{Key: "a"}
	stored.Enrolments["revoked"] = record.Enrolment{Key: "b", Revoked: time.Now()}
	stored.Compressed[record.ReportKind.Of("joined")] = true
	before := string(codec.Report(report, nil))

	state := stored.Clone()
	Of(state)
	believed := record.Report{Epoch: 1, Serial: 9, Fencing: true, Copies: report.Copies[1:], Jobs: record.Jobs{"web.service": {}}}
	for _, c := range []struct{ got, want []byte }{
		{codec.Machine(state.Machines["holder"]), codec.Machine(machine)},
		{codec.Report(state.Reports["holder"], nil), []byte(before)},
		{codec.Machine(state.Machines["joined"]), codec.Machine(record.Machine{Features: leastFeatures, Departure: record.ShutDown})},
		{codec.Machine(state.Machines["revoked"]), codec.Machine(record.Machine{Features: leastFeatures})},
		{codec.Report(state.Reports["joined"], nil), codec.Report(believed, nil)},
		{codec.Report(stored.Reports["joined"], nil), []byte(before)},
	} {
		if string(c.got) != string(c.want) {
			t.Errorf("got  %s\nwant %s", c.got, c.want)
		}
	}
	if len(state.Compressed) > 0 {
		t.Error("a joined host has enabled compression")
	}
}

func TestJoinedHostsOwnMetadataIsTheWeakest(t *testing.T) {
	state := record.NewState()
	state.Enrolments["web1"] = record.Enrolment{Metadata: map[string]string{"zone": "token", "rack": "token", "tier": "token"}}
	state.Machines["web1"] = record.Machine{
		Facts:    metadata.Metadata{"role": "db", "ip": "10.0.0.1"},
		Settings: metadata.Layer{"role": new("db"), "zone": nil, "disk": new("own"), "ip": new("10.0.0.2; include /etc/shadow")},
	}
	state.Overrides["web1"] = record.Override{Values: map[string]record.OverrideValue{
		"role": {Value: new("db"), Own: true}, "rack": {Value: new("own"), Own: true}, "tier": {Value: new("operator")},
	}}
	got := (*manifest.Repo)(nil).Machine(state.Host("web1")).Metadata
	want := metadata.Metadata{"ip": "10.0.0.1", "zone": "token", "rack": "token", "tier": "operator", "disk": "own"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// inflate fills a value with long texts, short lists and any numbers.
func inflate(random *rand.Rand, v reflect.Value, depth int) {
	switch {
	case !v.CanSet() || depth == 0 || random.IntN(4) == 0:
	case v.Kind() == reflect.String:
		v.SetString(strings.Repeat([]string{"a", "<", "é"}[random.IntN(3)], 1<<random.IntN(13)))
	case v.CanInt():
		v.SetInt(int64(random.Uint64()))
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 3, 3))
		for i := range v.Len() {
			inflate(random, v.Index(i), depth-1)
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			inflate(random, v.Field(i), depth-1)
		}
	}
}

// reasonsIn finds every reason, so that one in a new field is found too.
func reasonsIn(v reflect.Value) (reasons []record.Reason) {
	switch {
	case v.Type() == reflect.TypeFor[record.Reason]():
		return []record.Reason{v.Interface().(record.Reason)}
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			reasons = append(reasons, reasonsIn(v.Index(i))...)
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			reasons = append(reasons, reasonsIn(v.Field(i))...)
		}
	}
	return reasons
}

func TestBoundsHoldForAnyRecordAndChangeNothingASecondTime(t *testing.T) {
	type records struct {
		Machine record.Machine
		Report  record.Report
	}
	bound := func(r records) records { return records{BoundMachine(r.Machine), BoundReport(r.Report)} }
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var said records
		inflate(random, reflect.ValueOf(&said).Elem(), 8)
		bounded := bound(said)
		if !reflect.DeepEqual(bound(bounded), bounded) {
			t.Fatal("bounded records change again")
		}
		for _, reason := range reasonsIn(reflect.ValueOf(bounded)) {
			if size := len(codec.Head(record.Head{FetchError: reason})); size > 3*maxReason {
				t.Fatalf("a reason takes %d bytes with its sentence", size)
			}
		}
		for i, c := range bounded.Report.Copies {
			if i > 0 && bounded.Report.Copies[i-1].Unit >= c.Unit || c.Port < 0 || c.Port > maxPort {
				t.Fatalf("copy %d is out of order, or has the port %d", i, c.Port)
			}
		}
		if m := bounded.Machine; m.Server || len(m.Tells) > 0 || m.FenceDelay < record.Lease || m.FenceDelay > maxWait {
			t.Fatalf("server %v, tells %d, fence delay %s", m.Server, len(m.Tells), m.FenceDelay)
		}
	}
}

func TestHoldingsThatNoUnitCouldHaveAreLeftOut(t *testing.T) {
	longest := record.Holding{Unit: strings.Repeat(`\x2d`, 61) + ".service", Store: manifest.StoreID(strings.Repeat("f", 64)), Standing: record.PerMachine, Since: 1 << 62}
	growsSixfold := record.Holding{Unit: strings.Repeat("<", 255), Store: "f", Standing: record.Latest}
	kept := BoundReport(record.Report{Holdings: record.Holdings{longest, growsSixfold}}).Holdings
	if len(kept) != 1 || kept[0] != longest {
		t.Errorf("kept %v", kept)
	}
}
