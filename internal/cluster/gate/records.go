package gate

import (
	"context"
	"reflect"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"steward/internal/belief"
	"steward/internal/cluster/gate/rule"
	"steward/internal/record"
	"steward/internal/record/codec"
)

// maxWeight is the most that a host's record may weigh, by [codec.WeighAtMost]. A report weighs about 400 bytes a copy.
var maxWeight = map[record.Kind]int{record.MachineKind: 256 << 10, record.ReportKind: 4 << 20}

// preparePuts pays for some puts before it decodes their values, so that the decoding is paid for too.
func (c caller) preparePuts(ctx context.Context, puts []*pb.PutRequest) error {
	if len(puts) == 0 {
		return nil
	}
	cost := 0
	for _, put := range puts {
		cost += codec.WeighAtMost(put.Value, maxWeight[rule.KeyOf(put.Key).Kind])
	}
	if err := c.payForWrite(ctx, cost); err != nil {
		return err
	}
	growth := 0
	for _, put := range puts {
		value, err := vet(rule.KeyOf(put.Key), put.Value)
		if err != nil {
			return err
		}
		growth += max(0, len(value)-len(put.Value))
		put.Value = value
	}
	return spend(ctx, c.writes, growth)
}

// vet returns what is to be stored for a host's value. One that is within the bounds stays as it is, with
// any fields that only a later release knows.
func vet(key record.Key, value []byte) ([]byte, error) {
	if key.Kind == record.AliveKind {
		return value, nil
	}
	if limit := maxWeight[key.Kind]; codec.Outweighs(value, limit) {
		return nil, rule.Forbid("store more than %d KiB as %s", limit>>10, key)
	}
	said := record.NewState()
	codec.Apply(said, codec.Entry{Key: key, Value: value})
	if !said.Damage(key).IsZero() {
		return nil, rule.Forbid("store as %s what this server cannot read", key)
	}
	bounded, hasChanged := bound(said, key)
	if len(bounded) == 0 {
		return nil, rule.Forbid("store as %s what could not be written again", key)
	}
	if hasChanged {
		return bounded, nil
	}
	return value, nil
}

// bound encodes a machine's record or its report within the bounds, and says whether it was beyond them.
func bound(said *record.State, key record.Key) (value []byte, hasChanged bool) {
	if key.Kind == record.MachineKind {
		machine := belief.BoundMachine(said.Machines[key.Name])
		return codec.Machine(machine), !reflect.DeepEqual(machine, said.Machines[key.Name])
	}
	var enabled record.Features
	if said.Compressed[key] {
		enabled = enabled.With(record.Compression)
	}
	report := belief.BoundReport(said.Reports[key.Name])
	return codec.Report(report, enabled), !reflect.DeepEqual(report, said.Reports[key.Name])
}
