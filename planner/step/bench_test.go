package step_test

import (
	"testing"

	"steward/manifest"
	"steward/planner/step"
	"steward/planner/testdata/mix"
)

func settledWorld(b *testing.B) *world {
	repo, problems := manifest.Load(mix.Repo(1000), "")
	if repo == nil {
		b.Fatal(problems.Errors())
	}
	w := &world{t: b}
	for _, host := range repo.Hosts() {
		w.add(host.Name)
	}
	w.cluster.Repo, w.cluster.Head.Accepted = repo, "c1"
	w.commits["c1"] = repo
	w.settle()
	return w
}

func BenchmarkStepSettled(b *testing.B) {
	w := settledWorld(b)
	b.ReportAllocs()
	for b.Loop() {
		step.Next(w.cluster)
	}
}

func BenchmarkAdmit(b *testing.B) {
	w := settledWorld(b)
	b.ReportAllocs()
	for b.Loop() {
		w.holds(w.cluster.Repo)
	}
}
