package metrics

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"steward/manifest"
)

// labelPrefix keeps a repository's labels apart from steward's and Prometheus's own.
const labelPrefix = "label_"

var illegal = regexp.MustCompile(`[^a-zA-Z0-9_]`)

// labelNames gives each key of a Labels= option a label name of its own. It looks at the whole
// repository, so that a key has the same name on every unit and every machine.
func labelNames(repo *manifest.Repo) map[string]string {
	if repo == nil {
		return nil
	}
	names := map[string]string{}
	for _, u := range repo.Units {
		for key := range u.Labels {
			names[key] = ""
		}
	}
	taken := map[string]bool{}
	for key := range names {
		taken[key] = true // A key that is legal as written keeps its name.
	}
	for _, key := range slices.Sorted(maps.Keys(names)) {
		plain := illegal.ReplaceAllString(key, "_")
		name := plain
		for n := 2; name != key && taken[name]; n++ {
			name = fmt.Sprint(plain, "_", n)
		}
		names[key] = labelPrefix + name
		taken[name] = true
	}
	return names
}
