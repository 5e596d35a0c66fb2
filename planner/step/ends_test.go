package step_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

// Whatever happened, once all is good the cluster ends with no rollout and no wait.
func TestEveryRolloutAndMoveEnds(t *testing.T) {
	ms := []string{"a", "b", "c"}
	rapid.Check(t, func(t *rapid.T) {
		w := &world{t: t}
		w.add(ms...)
		v := 0
		pick := func(s ...string) string { return rapid.SampledFrom(s).Draw(t, "p") }
		edit := func(which string) {
			v++
			switch which {
			case "web":
				w.edit("web@.service", v, pick("Replicas=2", "Replicas=3"), pick("Port=80", "Port=81"), pick("", "Resources=gpu=1"))
			case "aide":
				w.edit("aide@.service", v, "MachineOf=web@%i.service")
			case "lb":
				w.edit("lb.service", v, "Global=true", "Discover=web@*.service")
			case "db":
				w.edit("db@.service", v, "Instances=x y", pick("", "Conflicts=web@*.service", "Port=80"))
			}
		}
		all := func() {
			for _, u := range []string{"web", "aide", "lb", "db"} {
				edit(u)
			}
		}
		for _, m := range ms {
			w.push("machines/"+m+".yaml", "capacity: {gpu: 2}")
		}
		all()
		w.settle()
		for range rapid.IntRange(5, 50).Draw(t, "n") {
			switch rapid.IntRange(0, 11).Draw(t, "e") {
			case 0:
				edit(pick("web", "aide", "lb", "db"))
				w.bad[w.cluster.Head.Accepted] = rapid.Bool().Draw(t, "bad")
			case 1:
				w.push("machines/"+pick(ms...)+".yaml", "capacity: {gpu: 2}", "state: "+pick("drained", "active"))
			case 2, 3, 4, 5:
				w.lead(nil)
			default:
				w.act(pick(ms...), rapid.Bool().Draw(t, "slow"))
			}
		}
		w.settle()
		all()
		if s := w.settle(); len(s.Waits)+len(s.Behind)+len(s.Rollouts) > 0 {
			t.Fatalf("%s", fmt.Sprint(w.dump(), s.Waits, s.Behind))
		}
	})
}
