package executor

import (
	"reflect"
	"testing"
	"time"

	"steward/internal/record"
)

// A field that Equal left out could change without anyone being told.
func TestEqualComparesEveryField(t *testing.T) {
	others := map[reflect.Type]reflect.Value{
		reflect.TypeFor[record.Reason](): reflect.ValueOf(record.Reason{Code: record.RunExited}),
		reflect.TypeFor[record.Answer](): reflect.ValueOf(record.Answer{Restart: 1}),
		reflect.TypeFor[time.Time]():     reflect.ValueOf(time.Unix(1, 0)),
		reflect.TypeFor[record.Runs]():   reflect.ValueOf(record.Runs{Restarts: 1}),
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[CopyStatus]()) {
		var c CopyStatus
		switch value := reflect.ValueOf(&c).Elem().FieldByIndex(field.Index); value.Kind() {
		case reflect.String:
			value.SetString("other")
		case reflect.Bool:
			value.SetBool(true)
		case reflect.Struct:
			value.Set(others[field.Type])
		case reflect.Slice:
			value.Set(reflect.MakeSlice(field.Type, 1, 1))
		default:
			value.SetInt(1)
		}
		if c.Equal(CopyStatus{}) || !c.Equal(c) {
			t.Errorf("Equal passes over %s", field.Name)
		}
	}
}
