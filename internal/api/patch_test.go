package api

import (
	"strings"
	"testing"
	"time"

	"steward/internal/record"
)

var fleetOps = []string{"add", "replace", "remove"}

func TestPatchValuesAreTextAsTyped(t *testing.T) {
	for value, want := range map[string]string{`"bar"`: "bar", `{"value":"bar"}`: "bar", `""`: "", `1.10`: "1.10", `true`: "true", `{"value": 7}`: "7"} {
		edits, err := parsePatch([]byte("\ufeff"+`[{"op":"replace","path":"/m/metadata/a~1b","ttl":1.5,"value": `+value+"}]\r\n"), fleetOps)
		if err != nil || *edits[0].value.Value != want || edits[0].key != "a/b" || edits[0].value.TTL != 1500*time.Millisecond {
			t.Errorf("%s: got %+v, %v", value, edits, err)
		}
	}
}

func TestBadPatchNamesTheOperation(t *testing.T) {
	const good = `{"op":"remove","path":"/m/metadata/k"},`
	for body, want := range map[string]string{
		``:                 "not JSON",
		`[` + good:         "not JSON",
		`{"op":"add"}`:     "must be an array",
		`null`:             "must be an array",
		`[` + good + `7]`:  "operation 2",
		`[` + good + `{}]`: "operation 2 ( ): unknown op",
		`[{"op":"reset","path":"/m/metadata/k"}]`:                 "unknown op",
		`[{"op":"add","path":"/m/k","value":"v"}]`:                "the path must be",
		`[{"op":"add","path":"/m/metadata","value":"v"}]`:         "the path must be",
		`[{"op":"add","path":"/../metadata/k","value":"v"}]`:      "machine name",
		`[{"op":"add","path":"/m/metadata/a b","value":"v"}]`:     `"a b"`,
		`[{"op":"add","path":"/m/metadata/k"}]`:                   "must be a string",
		`[{"op":"add","path":"/m/metadata/k","value":null}]`:      "must be a string",
		`[{"op":"add","path":"/m/metadata/k","value":["a"]}]`:     "must be a string",
		`[{"op":"add","path":"/m/metadata/k","value":"a\nb"}]`:    "operation 1",
		`[{"op":"add","path":"/m/metadata/k","value":1,"ttl":0}]`: "ttl must be",
	} {
		if _, err := parsePatch([]byte(body), fleetOps); err == nil || err.(*Error).Code != 400 || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want 400 with %q", body, err, want)
		}
	}
}

func TestEditsReachOneMachineByAnyOfItsNames(t *testing.T) {
	state := record.NewState()
	state.Machines["web"] = record.Machine{ID: "0123456789abcdef0123456789abcdef"}
	state.Overrides["web"] = record.Override{Values: map[string]record.OverrideValue{"old": {}, "kept": {}}}
	edits, err := parsePatch([]byte(`[{"op":"add","path":"/self/metadata/a","value":"1"}, {"op":"remove","path":"/01234567/metadata/b"},
		{"op":"reset","path":"/0123456789abcdef0123456789abcdef/metadata/old"}]`), append(fleetOps, "reset"))
	if err != nil {
		t.Fatal(err)
	}
	next, err := applyEdits(state, edits, "web", time.Now())
	values := next["web"].Values
	if _, old := values["old"]; err != nil || len(next) != 1 || len(values) != 3 || old || *values["a"].Value != "1" || values["b"].Value != nil {
		t.Fatalf("got %+v, %v", next, err)
	}
}
