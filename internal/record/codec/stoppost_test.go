package codec

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"steward/internal/record"
)

func TestStoredFenceDelayCoversEveryExecStopPost(t *testing.T) {
	machine := record.Machine{FenceDelay: 10 * time.Second, StopPost: record.StopPostTimes{"a.service": 12 * time.Second, "b.service": 4 * time.Second}}
	var asTheReleaseReads struct {
		Record struct{ FenceDelay time.Duration }
	}
	if err := json.Unmarshal([]byte(Machine(machine)), &asTheReleaseReads); err != nil {
		t.Fatal(err)
	}
	if got := asTheReleaseReads.Record.FenceDelay; got != 22*time.Second {
		t.Errorf("the first release would wait out a delay of %s, want 22s", got)
	}
	if got := machineFormOf(machine).record(); !reflect.DeepEqual(got, machine) {
		t.Errorf("read back %+v, want %+v", got, machine)
	}
}
