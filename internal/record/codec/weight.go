package codec

import "bytes"

// elementWeight is the least that one element of a list or an object weighs. It is about what those of a real
// record take, while an empty one takes three bytes and may decode to hundreds.
const elementWeight = 24

// weigh says, in bytes, how much work it is to store and decode some JSON.
func weigh(data []byte) int {
	elements := bytes.Count(data, []byte(",")) + bytes.Count(data, []byte("{"))
	return max(len(data), elements*elementWeight)
}

// WeighAtMost says how much work a value is to store and decode, up to a limit. It does not expand a
// compressed value, but takes it to weigh the limit.
func WeighAtMost(value []byte, limit int) int {
	if compressed(value) {
		return limit
	}
	return min(weigh(value), limit)
}

// Outweighs reports whether a value weighs more than a limit. It expands no more than that.
func Outweighs(value []byte, limit int) bool {
	data, _ := expand(value, int64(limit)+1) // What cannot be expanded cannot be decoded either.
	return max(len(value), weigh(data)) > limit
}
