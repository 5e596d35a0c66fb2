package local

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// A revision that parses has no syntax left in its name, and means the same when it is spelt out.
func FuzzParseRevision(f *testing.F) {
	for _, text := range []string{"HEAD", "main~2^2^0~", "v1^{}", "a^{commit}", "HEAD@{1}", "a:b", "a~9999999999"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseRevision(text)
		if err != nil {
			return
		}
		if parsed.name == "" || strings.ContainsAny(parsed.name, "~^:{ ") {
			t.Fatalf("%q has the name %q", text, parsed.name)
		}
		spelt := parsed.name
		for _, step := range parsed.steps {
			switch {
			case step.generations < 1 || step.parent < 1:
				t.Fatalf("%q has the step %+v", text, step)
			case step.parent == 1:
				spelt += fmt.Sprint("~", step.generations)
			default:
				spelt += fmt.Sprint("^", step.parent)
			}
		}
		if again, err := parseRevision(spelt); err != nil || !reflect.DeepEqual(again, parsed) {
			t.Fatalf("%q is %+v, but %q is %+v, %v", text, parsed, spelt, again, err)
		}
	})
}
