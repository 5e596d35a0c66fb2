package unitfile

import (
	"regexp"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestNames(t *testing.T) {
	for _, c := range []struct {
		text                    string
		want                    Name
		template                string
		inRepository, onMachine bool
	}{
		{"web.service", Name{"web", "", Service, false}, "web.service", true, true},
		{"web@.timer", Name{"web", "", Timer, true}, "web@.timer", true, false},
		{"web@a.b@c.socket", Name{"web", "a.b@c", Socket, true}, "web@.socket", true, true},
		{`mnt-a\x2db.mount`, Name{`mnt-a\x2db`, "", Mount, false}, `mnt-a\x2db.mount`, true, true},
		{"steward-guard.service", Name{"steward-guard", "", Service, false}, "steward-guard.service", false, true},
		{"sda.device", Name{"sda", "", Device, false}, "sda.device", false, false},
		{"@1.service", Name{"", "1", Service, true}, "@.service", false, false},
		{"../a.service", Name{"../a", "", Service, false}, "../a.service", false, false},
		{"", Name{}, "", false, false},
	} {
		if got := ParseName(c.text); got != c.want || got.String() != c.text || TemplateOf(c.text) != c.template {
			t.Errorf("%q: %+v, template %q", c.text, got, TemplateOf(c.text))
		}
		if (CheckName(c.text) == nil) != c.inRepository || (CheckInstallable(c.text) == nil) != c.onMachine {
			t.Errorf("%q: %v; %v", c.text, CheckName(c.text), CheckInstallable(c.text))
		}
	}
}

func TestInstallableNamesAreThoseOfSystemdsGrammar(t *testing.T) {
	grammar := regexp.MustCompile(`^[\w:\\-][\w:.\\-]*(@[\w:.\\@-]+)?\.(service|timer)$`)
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`[a.@/ \\-]{0,4}(\.service|\.timer|\.device|\.conf|)`).Draw(t, "name")
		if err := CheckInstallable(name); (err == nil) != grammar.MatchString(name) {
			t.Fatalf("%q: %v", name, err)
		}
	})
}

func TestDropInOwners(t *testing.T) {
	want := []string{"a-b-c@1.service", "a-b-c@.service", "a-b-.service", "a-.service", "service"}
	if got := ParseName("a-b-c@1.service").DropInOwners(); !slices.Equal(got, want) {
		t.Error(got)
	}
}

func TestMatchTakesABackslashAsItIs(t *testing.T) {
	if !Match(`mnt-a\x2d*.mount`, `mnt-a\x2db.mount`) || !Match("web@*.service", "web@1.service") || Match("web", "web.service") {
		t.Error("Match is wrong")
	}
}
