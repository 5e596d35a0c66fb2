package cluster_test

import (
	"errors"
	"reflect"
	"testing"

	"steward/internal/cluster"
	"steward/internal/cluster/txn"
	"steward/internal/record"
)

func TestARenameMovesEveryRecordAndTheLease(t *testing.T) {
	f := newFixture(t)
	f.join("b")
	changes := assign(1, "b")
	changes.Holdings = map[string]record.Holdings{"b": {{Unit: "db.service", Store: "1"}}}
	changes.Overrides = map[string]record.Override{
		"b": {Values: map[string]record.OverrideValue{"kept": {Value: new("old")}, "both": {Value: new("old")}}},
		"c": {Values: map[string]record.OverrideValue{"both": {Value: new("new")}}},
	}
	f.must(f.term.Commit(f.ctx, f.read(), changes))
	before, rename := f.read(), txn.Rename{From: "b", To: "c", ID: "b"}
	f.must(f.store.Rename(f.ctx, rename, func(*record.State) error { return nil }))

	if err := f.term.Commit(f.ctx, before, assign(2, "b")); !errors.Is(err, cluster.ErrConflict) {
		t.Errorf("a plan from before the rename gives %v", err)
	}
	after := f.read()
	for key := range after.Modified {
		if key.Name == "b" {
			t.Errorf("%s is left", key)
		}
	}
	if after.Leases["c"] != before.Leases["b"] || !reflect.DeepEqual(after.Assignments["c"], before.Assignments["b"]) ||
		!reflect.DeepEqual(after.Holdings["c"], before.Holdings["b"]) || after.Modified[record.ReportKind.Of("c")] == 0 {
		t.Errorf("the records were\n%+v\nand are\n%+v", before, after)
	}
	if runtime := after.Host("c").Runtime; *runtime["kept"] != "old" || *runtime["both"] != "new" {
		t.Errorf("the runtime metadata is %v", after.Overrides)
	}
	if landed, err := f.store.SettleRename(f.ctx, rename); !landed || err != nil {
		t.Errorf("landed: %t, %v", landed, err)
	}
}

func TestARenameThatIsGivenUpCannotLandLate(t *testing.T) {
	f := newFixture(t)
	rename, givenUp := txn.Rename{From: "a", To: "b", ID: "a"}, errors.New("given up")
	attempts := 0
	err := f.store.Rename(f.ctx, rename, func(*record.State) error {
		if attempts++; attempts > 1 {
			return givenUp
		}
		// This comes between the first attempt's read and its write.
		if landed, err := f.store.SettleRename(f.ctx, rename); landed || err != nil {
			t.Errorf("landed: %t, %v", landed, err)
		}
		return nil
	})
	if names := f.read().Names(); !errors.Is(err, givenUp) || !reflect.DeepEqual(names, []string{"a"}) {
		t.Errorf("got %v, and the machines %v", err, names)
	}
}
