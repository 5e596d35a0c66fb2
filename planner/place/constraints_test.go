package place

import (
	"reflect"
	"testing"

	"steward/internal/words"
	"steward/manifest"
	"steward/manifest/metadata"
)

// If this fails for a field that you have added, put the field in its type's key and a change here.
// Otherwise a unit would be given the machines, or the reason, of one that differs from it.
func TestKeysCoverEveryField(t *testing.T) {
	selector, err := metadata.ParseSelector("zone=a")
	if err != nil {
		t.Fatal(err)
	}
	patterns := []*pattern{{text: "a.service"}}
	changes := map[string]func(*constraints){
		"machineID":   func(c *constraints) { c.machineID = "a" },
		"roles":       func(c *constraints) { c.roles = []string{"a"} },
		"metadata":    func(c *constraints) { c.metadata = selector },
		"placement":   func(c *constraints) { c.placement = selector },
		"needsPodman": func(c *constraints) { c.needsPodman = true },
		"global":      func(c *constraints) { c.global = true },
		"demands":     func(c *constraints) { c.demands = []demand{{resource: "cpu", amount: 1}} },
		"excludes":    func(c *constraints) { c.excludes = patterns },
		"replaces":    func(c *constraints) { c.replaces = []string{"a.service"} },
		"follows":     func(c *constraints) { c.follows = patterns },
		"matchedBy":   func(c *constraints) { c.matchedBy = patterns },
		"rivals":      func(c *constraints) { c.rivals = patterns },
		"tieLinks":    func(c *constraints) { c.tieLinks = []manifest.Link{{Key: "Requires"}} },
		"rivalLinks":  func(c *constraints) { c.rivalLinks = []manifest.Link{{Key: "Conflicts"}} },
		"waivers":     func(c *constraints) { c.waive("a.service", &machine{}) },
		"dataOn":      func(c *constraints) { c.dataOn = "a" },
		"ruledOut":    func(c *constraints) { c.ruleOut(&machine{}, ruleForeign) },
	}

	var plain constraints
	fieldWithKey := map[string]string{plain.key(): "no field"}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[constraints]()) {
		if field.Anonymous {
			continue
		}
		change := changes[field.Name]
		if change == nil {
			t.Errorf("the field %s is new: add it to its type's key, and to this test", field.Name)
			continue
		}
		var changed constraints
		change(&changed)
		if other, taken := fieldWithKey[changed.key()]; taken && changed.key() != noKey {
			t.Errorf("a change to %s gives the same key as a change to %s", field.Name, other)
		}
		fieldWithKey[changed.key()] = field.Name

		isSelector := len(field.Index) > 1
		if isSelector && changed.selectors.key() == plain.selectors.key() {
			t.Errorf("the key of selectors overlooks %s", field.Name)
		}
	}
}

func TestEveryRuleHasAReason(t *testing.T) {
	for broken := ruleNone + 1; broken < ruleCount; broken++ {
		r := rejection{&unit{Unit: &manifest.Unit{}}, obstacle{broken, &pattern{}, &demand{}}}
		if !words.Knows(r.generalReason()) {
			t.Errorf("rule %d has no reason with a sentence", broken)
		}
	}
}
