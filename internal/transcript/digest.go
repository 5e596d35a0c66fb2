package transcript

import (
	"fmt"
	"hash/maphash"
	"reflect"
	"time"

	"steward/manifest"
)

var seed = maphash.MakeSeed()

// Digest sums up all that can be reached from a value, unexported fields included, so that a test can
// tell whether a call has changed any of it. A repository counts only by its address, since it has caches.
func Digest[T any](value T) uint64 { return digest(reflect.ValueOf(value)) }

func digest(v reflect.Value) uint64 {
	var sum uint64
	add := func(part uint64) { sum = maphash.Comparable(seed, [2]uint64{sum, part}) }
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() || v.Type() == reflect.TypeFor[*manifest.Repo]() || v.Type() == reflect.TypeFor[*time.Location]() {
			return uint64(v.Pointer())
		}
		add(digest(v.Elem()))
	case reflect.Struct:
		for i := range v.NumField() {
			add(digest(v.Field(i)))
		}
	case reflect.Slice:
		for i := range v.Len() {
			add(digest(v.Index(i)))
		}
	case reflect.Map:
		for key, element := range v.Seq2() {
			sum += maphash.Comparable(seed, [2]uint64{digest(key), digest(element)}) // A sum has no order.
		}
	case reflect.String:
		return maphash.String(seed, v.String())
	default:
		if !v.IsZero() {
			return maphash.String(seed, fmt.Sprint(v))
		}
	}
	return sum
}
