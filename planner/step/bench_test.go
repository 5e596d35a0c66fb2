package step_test

import (
	"testing"

	"steward/manifest"
	"steward/planner/step"
	"steward/planner/testdata/mix"
)

func BenchmarkStepSettled(b *testing.B) {
	repo, problems := manifest.Load(mix.Repo(1000), "")
	if repo == nil {
		b.Fatal(problems.Errors())
	}
	w := &world{t: b}
	for _, host := range repo.Hosts() {
		w.add(host.Name)
	}
	w.cluster.Repo = repo
	w.settle()
	b.ReportAllocs()
	for b.Loop() {
		step.Next(w.cluster)
	}
}
