package place_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/fstest"

	"steward/manifest"
	"steward/planner/place"
	"steward/planner/testdata/mix"
)

func load(b *testing.B, files fstest.MapFS) (*manifest.Repo, place.Input) {
	repo, problems := manifest.Load(files, "")
	if repo == nil {
		b.Fatal(problems.Errors())
	}
	return repo, place.Input{Units: repo.Units, Machines: place.Offline(repo)}
}

func measure(b *testing.B, name string, work func()) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			work()
		}
	})
}

func BenchmarkPlace(b *testing.B) {
	for _, machines := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprintf("copies=%d", 10*machines), func(b *testing.B) {
			_, in := load(b, mix.Repo(machines))
			plan := place.Solve(in)
			if len(plan.Placements) != 10*machines {
				b.Fatalf("%d copies are placed; unplaced: %v", len(plan.Placements), plan.Unplaced)
			}
			measure(b, "scratch", func() { place.Solve(in) })
			in = settled(in, plan)
			measure(b, "settled", func() { place.Solve(in) })
		})
	}
}

// BenchmarkOneMachine puts templates of 10,000 replicas on one machine. Two of them fill it.
func BenchmarkOneMachine(b *testing.B) {
	for _, templates := range []int{1, 3} {
		b.Run(fmt.Sprintf("replicas=%d", 10_000*templates), func(b *testing.B) {
			lines := []string{"machine a"}
			for i := range templates {
				lines = append(lines, fmt.Sprintf("unit t%d@.service Replicas=10000", i))
			}
			in := inputOf(b, lines...)
			measure(b, "scratch", func() { place.Solve(in) })
			in = settled(in, place.Solve(in))
			measure(b, "settled", func() { place.Solve(in) })
		})
	}
}

// awkward gives the options of unit i of 10,000, in repositories that the planner is not tuned to.
var awkward = map[string]func(i int) string{
	"distinct":  func(i int) string { return fmt.Sprintf("MachineMetadata=zone!=%d; Resources=memory=%dK", i, 1+i) },
	"unplaced":  func(i int) string { return fmt.Sprintf("Resources=memory=%dK", 20<<20+i) },
	"chain":     func(i int) string { return fmt.Sprintf("MachineOf=u%d.service", min(i+1, 9999)) },
	"longchain": func(i int) string { return fmt.Sprintf("MachineOf=u%d.service; Resources=cpu=1", min(i+1, 9999)) },
	"star":      func(int) string { return "MachineOf=u0.service" },
	"fullstar":  func(int) string { return "MachineOf=u0.service; Resources=cpu=1" },
	"cycle":     func(i int) string { return fmt.Sprintf("MachineOf=u%d.service", (i+1)%10_000) },
	"fullcycle": func(i int) string { return fmt.Sprintf("MachineOf=u%d.service; Resources=cpu=1", (i+1)%10_000) },
	"circle":    func(int) string { return "MachineOf=u*.service; Resources=cpu=1" },
	"conflicts": func(int) string { return "Conflicts=u*.service" },
	"replaces":  func(i int) string { return fmt.Sprintf("Replaces=u%d.service; Resources=cpu=8", i+1) },
}

func BenchmarkAwkward(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(awkward)) {
		b.Run(name, func(b *testing.B) {
			files := mix.Repo(1000)
			maps.DeleteFunc(files, func(path string, _ *fstest.MapFile) bool { return path[0] == 'u' })
			for i := range 10_000 {
				files[fmt.Sprintf("units/u%d.service", i)] = &fstest.MapFile{Data: unitText(awkward[name](i) + "; Failover=immediate")}
			}
			files["units/u10000.service"] = &fstest.MapFile{Data: unitText("")}
			_, in := load(b, files)
			var plan place.Plan
			measure(b, "scratch", func() { plan = place.Solve(in) })
			in = settled(in, plan)
			for i := range 100 {
				in.Machines[i].State = manifest.Drained
			}
			measure(b, "drain", func() { plan = place.Solve(in) })
			in = settled(in, plan)
			for i := range 100 {
				in.Machines[i].State = manifest.Active
			}
			measure(b, "rebalance", func() { place.Rebalance(in) })
		})
	}
}
