// Package record defines everything that steward stores: the records in etcd, the assignment that a
// host saves on disk, and the reasons and events that they carry. It decides nothing and does no I/O.
//
// # Compatibility
//
// Releases of different ages read each other's records, and an older one drops the fields that it
// does not know from the records that it rewrites. Three rules follow.
//
//   - A JSON name never changes, whatever the Go field is called.
//   - State that must outlast an older leader gets a key of its own, not a new field.
//   - Anything that an older reader would misread waits for a [Feature].
//
// Package codec turns records into bytes. It is the only place that knows where the stored form
// differs from the types here.
//
// # Reasons
//
// A [Reason] is a value, never a sentence, so that code can act on it and so that it is known what it
// may reveal. Package words turns it into a sentence. To add one, declare its [Code] in the
// reason_*.go file for its subject, and its sentence in the matching file of package words.
package record
