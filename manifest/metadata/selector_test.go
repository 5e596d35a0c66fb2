package metadata

import (
	"slices"
	"strings"
	"testing"
)

func selector(t *testing.T, text string) Selector {
	t.Helper()
	s, err := ParseSelector(strings.Fields(text)...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestSelector(t *testing.T) {
	m := Metadata{"disk": "hdd", "region": "east", "ram": "4096", "memory": "8589934592", "role": "cache,web", "load": "0.25", "empty": ""}
	for text, want := range map[string]string{
		"":                                 "",
		"region=west disk=hdd region=east": "",
		"disk=ssd":                         "needs disk=ssd, has disk=hdd",
		"zone=b zone=a":                    "needs zone=a or zone=b, has no zone",
		"zone!=a disk!=ssd":                "",
		"disk!=ssd disk!=hdd":              "needs disk!=hdd, has disk=hdd",
		"role=web":                         "",
		"role=we":                          "needs role=we, has role=cache,web",
		"role!=cache":                      "needs role!=cache, has role=cache,web",
		"ram>=2048 ram<=4K load<0.5":       "",
		"ram>4096":                         "needs ram>4096, has ram=4096",
		"memory>=8GiB memory<8.5G":         "",
		"disk<5":                           "needs disk<5, has disk=hdd",
		"gpus<1":                           "needs gpus<1, has no gpus",
		"empty=":                           "",
		"zone=":                            "needs zone=, has no zone",
	} {
		if s := selector(t, text); s.Mismatch(m) != want || s.Match(m) != (want == "") {
			t.Errorf("%q: match %v, %q; want %q", text, s.Match(m), s.Mismatch(m), want)
		}
	}
}

func TestSelectorStringIsCanonical(t *testing.T) {
	a, b := selector(t, "b=2 a>1 b=1 b=2"), selector(t, "a>1 b==1 b=2")
	if a.String() != b.String() || !slices.Equal(a.Keys(), []string{"a", "b"}) {
		t.Errorf("%q, %q, keys %v", a, b, a.Keys())
	}
	for _, other := range []Selector{selector(t, "a>1 b=1|b=2"), selector(t, "a>1 b=1").And(selector(t, "b=2"))} {
		if other.String() == a.String() {
			t.Errorf("%#v reads like %#v", other, a)
		}
	}
}

func TestAmounts(t *testing.T) {
	for _, c := range []struct{ name, spellings, want string }{
		{"memory", "512M,512MiB,512Mi,512MB,512m,512 MB,0.5G,536870912", "512M"},
		{"memory", "1536M,1.5G", "1.5G"},
		{"cpu", "0.5,.5,500m", "0.5"},
		{"gpu", "010,10.0", "10"},
		{"slots", "2048", "2048"},
		{"disk", "2T", "2T"},
	} {
		for text := range strings.SplitSeq(c.spellings, ",") {
			if amount, err := ParseAmount(c.name, text); err != nil || FormatAmount(c.name, amount) != c.want {
				t.Errorf("%s=%s: %d, %v; want %s", c.name, text, amount, err, c.want)
			}
		}
	}
	for _, text := range []string{"", "-1", "1e3", "NaN", "1.2.3", "1,5G", "50%", "2P", "0.00001", "0x10", "5Gig"} {
		if amount, err := ParseAmount("memory", text); err == nil {
			t.Errorf("%q is read as %d", text, amount)
		}
	}
}

func TestNames(t *testing.T) {
	if got := NormalizeRoles(" web, cache web,,"); got != "cache,web" {
		t.Errorf("roles: %q", got)
	}
	for _, name := range []string{"", "-a", "a/b", "..", "a b", "a@b", strings.Repeat("a", MaxMachineNameLength+1)} {
		if CheckMachineName(name) == nil {
			t.Errorf("machine name %q passes", name)
		}
	}
	for key, value := range map[string]string{"": "a", "a=b": "c", "line": "a\nb", "bytes": "\xff", "role": "a/b", "long": strings.Repeat("a", MaxValueLength+1)} {
		if Check(key, value) == nil {
			t.Errorf("metadata %q=%q passes", key, value)
		}
	}
}

func TestContradicts(t *testing.T) {
	for _, c := range []struct {
		selector, condition string
		want                bool
	}{
		{"zone=a", "zone=b", true},
		{"zone=a zone=b", "zone=b zone=c", false},
		{"zone!=a zone!=b", "zone=a zone=b", true},
		{"zone=a", "rack=b", false},
		{"role=web", "role=db", false},
		{"role!=db", "role=db", true},
		{"zone=a", "zone!=b", false},
	} {
		if got := selector(t, c.selector).Contradicts(selector(t, c.condition)[0]); got != c.want {
			t.Errorf("%q against %q: %v", c.selector, c.condition, got)
		}
	}
}
