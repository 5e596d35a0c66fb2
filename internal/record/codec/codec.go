// Package codec turns records into the bytes that etcd holds, and back.
//
// A value is {"format": 1, "record": …}. One that would be too large for etcd is compressed with gzip,
// once the cluster has enabled [record.Compression]. Where the stored form differs from the types of
// package record, forms.go says how and why.
package codec

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"

	"steward/internal/record"
)

const (
	// format is the version of every record. A release that changes what a record means raises it.
	format = 1
	// MaxSize leaves room, in etcd's default limit of 1.5 MiB for a request, for the rest of a transaction.
	MaxSize = 1536<<10 - 16<<10
	// maxExpandedSize is several times what a machine's most copies can take.
	maxExpandedSize = 128 << 20
	// fewEntries is a number of copies and addresses that fits in etcd with room to spare.
	fewEntries = 1000
)

// form is a record as it is stored.
type form interface {
	machineForm | headForm | ReportForm | rolloutForm | record.Intent | record.Outcomes | record.Job | record.Override | record.Assignment |
		record.Holdings | record.Maintenance | record.Token | record.Ask | eventForm | deploymentForm | record.Bookmark | record.ClusterName |
		record.Enrolment
}

type envelope[F form] struct {
	Format int `json:"format"`
	Record F   `json:"record"`
}

func encode[F form](stored F) []byte {
	data, _ := json.Marshal(envelope[F]{format, stored}) // Records hold nothing that JSON cannot.
	return data
}

// Head encodes the head.
func Head(h record.Head) []byte { return encode(headFormOf(h)) }

// StoredHead returns a head as a reader of the store will have it, which differs if some text is not UTF-8.
func StoredHead(h record.Head) record.Head {
	stored, _ := decode[headForm](record.HeadKey, Head(h)) // It has just been encoded.
	return stored.record()
}

// Intent encodes the operators' requests.
func Intent(i record.Intent) []byte { return encode(i) }

// Maintenance encodes the operators' drains and stops.
func Maintenance(m record.Maintenance) []byte { return encode(m) }

// Outcomes encodes the record of the accepted commits.
func Outcomes(o record.Outcomes) []byte { return encode(o) }

// Job encodes what is remembered of a job or a timer.
func Job(j record.Job) []byte { return encode(j) }

// Ask encodes a request for lines of a journal.
func Ask(a record.Ask) []byte { return encode(a) }

// Token encodes what is kept of a token.
func Token(t record.Token) []byte { return encode(t) }

// Enrolment encodes what the cluster says of a joined host.
func Enrolment(e record.Enrolment) []byte { return encode(e) }

// Machine encodes a machine's own record.
func Machine(m record.Machine) []byte { return encode(machineFormOf(m)) }

// Override encodes a machine's runtime metadata.
func Override(o record.Override) []byte { return encode(o) }

// Holdings encodes the record of a machine's data. Every release that reads it can also expand it.
func Holdings(h record.Holdings) []byte {
	return shrink(encode(h), record.Features{record.Compression})
}

// Rollout encodes a rollout.
func Rollout(r record.Rollout) []byte { return encode(rolloutFormOf(r)) }

// Assignment encodes an assignment with the features that the cluster has enabled. See [Oversized].
func Assignment(a record.Assignment, enabled record.Features) []byte {
	return shrink(encode(a), enabled)
}

// Oversized says why etcd would not take an assignment. It is zero for one that fits.
func Oversized(a record.Assignment, enabled record.Features) record.Reason {
	entries := len(a.Copies) + len(a.Holdings)
	for _, addresses := range a.Addresses {
		entries += len(addresses)
	}
	if entries <= fewEntries || len(Assignment(a, enabled)) <= MaxSize {
		return record.Reason{}
	}
	return record.Reason{Code: record.AssignmentTooLarge, Count: len(a.Copies)}
}

// Report encodes a report with the features that the cluster has enabled. One that etcd would not take
// is replaced by one that says so and confirms nothing, so that the machine can still join and renew.
func Report(r record.Report, enabled record.Features) []byte {
	if data := shrink(encode(ReportFormOf(r)), enabled); len(data) <= MaxSize {
		return data
	}
	return encode(ReportFormOf(record.Report{
		Epoch: r.Epoch, Serial: r.Serial, SeenEpoch: r.SeenEpoch, Commit: r.Commit, Fencing: r.Fencing,
		Problem: record.Reason{Code: record.ReportTooLarge, Count: len(r.Copies)},
	}))
}

func shrink(data []byte, enabled record.Features) []byte {
	if len(data) <= MaxSize || !enabled.Has(record.Compression) {
		return data
	}
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write(data) // A buffer takes every write.
	_ = writer.Close()
	return out.Bytes()
}

var gzipMagic = []byte{0x1f, 0x8b}

func compressed(data []byte) bool { return bytes.HasPrefix(data, gzipMagic) }

func expand(data []byte, limit int64) ([]byte, error) {
	if !compressed(data) {
		return data, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(reader, limit))
}

// decode reads a stored record, or says why it cannot. The reason quotes nothing of the value.
func decode[F form](key record.Key, data []byte) (stored F, damage record.Reason) {
	var e envelope[F]
	data, expandErr := expand(data, maxExpandedSize)
	err := errors.Join(expandErr, json.Unmarshal(data, &e))
	switch {
	case e.Format > format:
		return stored, record.Reason{Code: record.NewerRecord, Value: key.String(), Count: e.Format}
	case err != nil || e.Format < 1:
		return stored, damaged(key)
	}
	return e.Record, record.Reason{}
}

func damaged(key record.Key) record.Reason {
	return record.Reason{Code: record.UnreadableRecord, Value: key.String()}.Because(remedy(key))
}

// remedy says how a damaged record is replaced.
func remedy(key record.Key) record.Reason {
	switch key.Kind {
	case record.MachineKind, record.ReportKind:
		return record.Reason{Code: record.RestartToMend, Machine: key.Name}
	case record.OverrideKind:
		return record.Reason{Code: record.ResetToMend, Machine: key.Name}
	case record.IntentKind:
		return record.Reason{Code: record.ResumeToMend}
	case record.MaintenanceKind:
		return record.Reason{Code: record.ReplaceToMend}
	}
	return record.Reason{Code: record.LeaderMends}
}
