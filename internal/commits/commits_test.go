package commits_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"steward/internal/commits"
	"steward/internal/record"
	"steward/manifest"
)

// An option that OptionsUsed overlooked would be sent to machines that reject it.
func TestOptionsAreSeenWhereverTheyAreSet(t *testing.T) {
	const service = "[Service]\nExecStart=/bin/true\n"
	const option = "[X-Steward]\nHealthyAfter=1s\n"
	const presets = "presets: [{units: '*', set: {X-Steward: {HealthyAfter: 1s}}}]\n"
	for name, files := range map[string]map[string]string{
		"a unit":                      {"units/web.service": service + option},
		"fleet's section":             {"units/web.service": service + "[X-Fleet]\nHealthyAfter=1s\n"},
		"an inactive unit":            {"units/web.service": service + option + "State=inactive\n"},
		"a drop-in":                   {"units/web.service": service, "units/web.service.d/a.conf": option},
		"a template's drop-in":        {"units/web@.service": service + "[X-Steward]\nReplicas=2\n", "units/web@.service.d/a.conf": option},
		"an instance's drop-in":       {"units/web@.service": service + "[X-Steward]\nReplicas=2\n", "units/web@2.service.d/a.conf": option},
		"a preset":                    {"units/web.service": service, "steward.yaml": presets},
		"a template with no instance": {"units/web@.service": service + option + "Replicas=0\n"},
		"a preset for no unit":        {"units/web.service": service, "steward.yaml": strings.Replace(presets, "*", "other*", 1)},
		"another environment":         {"units/web.service": service, "envs/test.yaml": presets},
		"an environment":              {"units/web.service": service, "envs/prod.yaml": presets},
	} {
		tree := fstest.MapFS{"envs/prod.yaml": {}}
		for path, text := range files {
			tree[path] = &fstest.MapFile{Data: []byte(text)}
		}
		repo, problems := manifest.Load(tree, "prod")
		if repo == nil {
			t.Errorf("%s: %s", name, problems)
		} else if used := repo.OptionsUsed(); !slices.Contains(used, "HealthyAfter") {
			t.Errorf("%s: the options used are %v", name, used)
		}
	}
}

func TestARejectionQuotesOnlyInQuoteAndStaysSmall(t *testing.T) {
	tree := fstest.MapFS{}
	for i := range 250 {
		tree[fmt.Sprintf("units/u%d.service", i)] = &fstest.MapFile{Data: []byte("[Service]\nExecStart=/bin/true\n[X-Steward]\nGlobal=hunter2\n")}
	}
	repo, problems := manifest.Load(tree, "")
	errors := commits.Of("c1", repo, problems).Errors
	if len(errors) != 201 || !errors[200].Equal(record.Reason{Code: record.MoreErrors, Count: 50}) {
		t.Fatalf("there are %d errors, and the last is %+v", len(errors), errors[len(errors)-1])
	}
	if !strings.Contains(errors[0].Quote, "hunter2") || strings.Contains(fmt.Sprint(record.Unquoted(errors)), "hunter2") {
		t.Errorf("the first error is %+v", errors[0])
	}
}

func TestApprovesRemoval(t *testing.T) {
	for message, want := range map[string]bool{
		"Clean up\n\nSteward-Approve: removal\n":         true,
		"Clean up\r\n\r\nsteward-approve : Removal \r\n": true,
		"Explain Steward-Approve: removal\n":             false,
		"Clean up\n\nSteward-Approve: removal later\n":   false,
	} {
		if got := commits.ApprovesRemoval(message); got != want {
			t.Errorf("%q: got %v", message, got)
		}
	}
}
