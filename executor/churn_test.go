package executor

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"steward/manifest"
)

func TestChurn(t *testing.T) {
	onHost(t,
		scenario{"absent means stopped", absentMeansStopped},
		scenario{"a rendered repository runs", renderedRepository},
	)
}

// absentMeansStopped sets random goals without letting them settle, on units that pull each other in.
func absentMeansStopped(r *rig) {
	const units = 6
	random := rand.New(rand.NewPCG(1, 2))
	name := func(i int) string { return fmt.Sprintf("churn@%d.service", i%units) }
	var copies []Copy
	var versions map[string]int
	for range 40 {
		copies, versions = nil, map[string]int{}
		for i := range units {
			if version := random.IntN(3); version > 0 {
				text := fmt.Sprintf("[Unit]\nWants=%s\n%sExecStop=sleep 0.0%d\nEnvironment=V=%d\n", name(i+1), sleeper, i, version)
				copies, versions[name(i)] = append(copies, copyOf(name(i), text)), version
			}
		}
		switch random.IntN(10) {
		case 0, 1:
			r.restart()
		case 2:
			r.sh("systemctl daemon-reexec")
		}
		r.set(copies...)

		status := r.Status()
		for _, busy := range strings.Fields(r.sh("systemctl list-units --plain --no-legend --state=active,activating,deactivating 'churn@*' | cut -d' ' -f1")) {
			if !slices.ContainsFunc(status.Copies, func(c CopyStatus) bool { return c.Name == busy }) {
				r.Fatalf("%s is not stopped, yet absent from %+v\n%s", busy, status, r.logText())
			}
		}
	}
	r.deploy(copies...)
	for name, version := range versions {
		r.awaitVersion(name, version)
	}
}

func renderedRepository(r *rig) {
	render := func(comment string) (copies []Copy) {
		repo, problems := manifest.Load(fstest.MapFS{
			"units/db@.service": {Data: []byte(comment + sleeper + "[X-Steward]\nInstances=eu\n")},
			"units/app.service": {Data: []byte("[Unit]\nRequires=db@*.service\n" + sleeper + "[X-Steward]\nMachineOf=db@*.service\n")},
			"units/job.timer":   {Data: []byte("[Timer]\nOnActiveSec=1h\n")},
			"units/job.service": {Data: []byte("[Service]\nType=oneshot\nExecStart=true\n")},
			"machines/m.yaml":   {Data: []byte("units: {app.service: {Service: {Environment: [V=7]}}}\n")},
		}, "")
		if repo == nil {
			r.Fatal(problems)
		}
		for _, u := range repo.Units {
			content := repo.Render(u, manifest.Machine{Name: "m"})
			copies = append(copies, Copy{Name: content.Name, Content: &content})
		}
		return copies
	}
	r.deploy(render("")...)
	r.awaitVersion("app.service", 7)
	equal(r, "the glob is expanded", strings.Contains(r.show("app.service", "Requires"), "db@eu.service"), true)
	pid := r.pid("db@eu.service")
	r.deploy(render("# A comment.\n")...)
	equal(r, "pid after a comment", r.pid("db@eu.service"), pid)
	equal(r, "reloads", r.reloads(), 0)
}
