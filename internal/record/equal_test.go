package record_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"steward/internal/record"
)

// These comparisons are written out for speed. A field that one overlooks would change and never be written.
func TestComparisonsNoticeEveryField(t *testing.T) {
	noticesEveryField(t, record.Copy.Equal)
	noticesEveryField(t, record.Reason.Equal)
	noticesEveryField(t, record.Assignment.SameOrders, "Assignment.Epoch", "Assignment.Serial")
}

// noticesEveryField fills a value, and compares it with each variant that has one part left at zero.
func noticesEveryField[T record.Copy | record.Reason | record.Assignment](t *testing.T, equal func(a, b T) bool, ignored ...string) {
	build := func(without string) (value T, paths []string) {
		f := filler{without: without}
		f.fill(reflect.ValueOf(&value).Elem(), reflect.TypeFor[T]().Name())
		return value, f.paths
	}
	full, paths := build("")
	if twin, _ := build(""); !equal(full, twin) {
		t.Errorf("%s differs from its twin", paths[0])
	}
	for _, path := range paths {
		variant, _ := build(path)
		want := slices.Contains(ignored, path)
		if equal(full, variant) != want || equal(variant, full) != want {
			t.Errorf("with a change to %s, the comparison does not give %v", path, want)
		}
	}
}

// filler gives every part of a value something other than zero, except for one. It lists their paths.
type filler struct {
	without string
	paths   []string
}

func (f *filler) fill(v reflect.Value, path string) {
	if strings.Count(path, ".Causes") > 1 {
		return
	}
	f.paths = append(f.paths, path)
	switch {
	case path == f.without:
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1, 0)))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			f.fill(v.Field(i), path+"."+v.Type().Field(i).Name)
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem(), path+"*")
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		f.fill(v.Index(0), path+"[0]")
	case v.Kind() == reflect.Map:
		key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		f.fill(key, path+"[key]")
		f.fill(element, path+"[value]")
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, element)
	case v.Kind() == reflect.String:
		v.SetString("x")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	default:
		v.SetInt(1)
	}
}
