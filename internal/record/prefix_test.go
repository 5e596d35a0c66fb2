package record

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestPrefixesAreReadOrRefused(t *testing.T) {
	for text, want := range map[string]Prefix{
		"/steward": DefaultPrefix, "/steward/": DefaultPrefix, "/data/a.b_c-1": "/data/a.b_c-1/", "/steward/head": "/steward/head/",
		"": "", "/": "", "steward": "", "/a//b": "", "/a//": "", "/a b": "", "/steward/machine": "", "/a/data/b": "",
	} {
		if got, err := ParsePrefix(text); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestEveryKindIsListed(t *testing.T) {
	source, err := os.ReadFile("key.go")
	if err != nil {
		t.Fatal(err)
	}
	var declared []Kind
	for _, match := range regexp.MustCompile(`Kind = (Aside \+ )?"(.*)"`).FindAllSubmatch(source, -1) {
		kind := Kind(match[2])
		if len(match[1]) > 0 {
			kind = Aside + kind
		}
		declared = append(declared, kind)
	}
	if !slices.Equal(declared, kinds) {
		t.Errorf("key.go declares %v, but prefix.go lists %v", declared, kinds)
	}
}

func FuzzNoClusterReadsAnothersKeys(f *testing.F) {
	prefixes := []string{"/steward", "/steward2", "/steward/a", "/steward/a/b", "/steward/head", "/steward/machine", "/steward/a/job", "/machine"}
	for _, a := range prefixes {
		for _, b := range prefixes {
			f.Add(a, b, "head")
		}
	}
	f.Fuzz(func(t *testing.T, a, b, name string) {
		own, ownErr := ParsePrefix(a)
		other, otherErr := ParsePrefix(b)
		if ownErr != nil || otherErr != nil {
			return
		}
		for _, kind := range kinds {
			key := Key{Kind: kind}
			if strings.HasSuffix(string(kind), "/") {
				key.Name = name
			}
			got, isRead := other.KeyAt(own.Path(key))
			if isRead != (own == other) || isRead && got != key {
				t.Errorf("under %s, %s is read as %v (%t)", other, own.Path(key), got, isRead)
			}
		}
	})
}
