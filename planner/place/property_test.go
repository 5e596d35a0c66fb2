package place_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"steward/manifest"
	"steward/planner/place"
)

// someID lacks the last digit of a machine ID.
const someID = "0123456789abcdef0123456789abcde"

var (
	someMachines = []string{"m1", "m2", "m3", "m4"}
	someUnits    = []string{"a.service", "b.service", "c.service", "d.service", "p@.service", "q@.service"}
	someCopies   = []string{"a.service", "b.service", "c.service", "d.service", "p@1.service", "p@2.service", "q@1.service"}
	someTargets  = append([]string{"p@*.service", "q@*.service", "[ab].service", "[b-d].service"}, someCopies...)
)

func pick(t *rapid.T, from ...string) string { return rapid.SampledFrom(from).Draw(t, "") }

func drawMachine(t *rapid.T, name string) string {
	return fmt.Sprintf("machine %s roles: [%s], metadata: {%s}, capacity: {slots: %s}, state: %s", name, pick(t, "x", "y", "x, y", ""),
		pick(t, "zone: 1", "zone: 2", ""), pick(t, "4", "2", "3", "1"), pick(t, "active", "active", "active", "active", "cordoned", "drained"))
}

func drawUnit(t *rapid.T, name string) string {
	var options []string
	global := rapid.IntRange(0, 3).Draw(t, "") == 3
	if global {
		options = append(options, "Global=true")
	} else if strings.Contains(name, "@") {
		options = append(options, pick(t, "Replicas=2", "Replicas=4", "Instances=1 2"))
	}
	for range rapid.IntRange(0, 3).Draw(t, "") {
		kinds := []string{"MachineOf", "Conflicts", "Resources", "MachineOf", "Resources", "Role", "MachineMetadata", "PlacementMetadata", "MachineOfAll", "other"}
		if !global {
			kinds = append(kinds, "Replaces", "MachineID", "Failover", "Spread")
		}
		key := pick(t, kinds...)
		value := pick(t, map[string][]string{
			"MachineOf": someTargets, "MachineOfAll": someTargets, "Conflicts": someTargets, "Replaces": someCopies, "MachineID": append([]string{someID + "1"}, someMachines...),
			"Resources": {"slots=1", "slots=2"}, "Role": {"x", "y"}, "MachineMetadata": {"zone=1", "zone!=1", "zone>=1"}, "PlacementMetadata": {"zone=1", "zone=2"},
			"Failover": {"manual", "immediate"}, "Spread": {"zone"}, "other": {"TakeOver=yes", "State=loaded", "State=inactive"},
		}[key]...)
		options = append(options, strings.TrimPrefix(key+"="+value, "other="))
	}
	if key := pick(t, "", "", "", "Requires", "Requires", "Conflicts", "OnFailure"); key != "" {
		options = append(options, "[Unit]", key+"="+pick(t, append([]string{"p@%i.service"}, someCopies...)...))
	}
	return "unit " + name + " " + strings.Join(options, "; ")
}

func drawEdit(t *rapid.T) string {
	machine := pick(t, someMachines...)
	switch verb := pick(t, "unit", "machine", "unit", "lose", "move", "revive", "hold", "close", "confuse", "identify", "foreign", "remove", "exclude", "settle"); verb {
	case "unit":
		return drawUnit(t, pick(t, someUnits...))
	case "machine":
		return drawMachine(t, machine)
	case "move":
		return "move " + pick(t, someCopies...) + " " + machine + " " + pick(t, someMachines...)
	case "identify":
		return "identify " + machine + " " + pick(t, someID+machine[1:], "")
	case "foreign":
		return "foreign " + machine + " " + pick(t, someCopies...)
	case "exclude":
		return "exclude " + pick(t, someCopies...) + " " + machine
	case "remove":
		return "remove " + pick(t, someUnits...)
	default:
		return verb + " " + machine
	}
}

// forAllPlans tests a property on each plan of generated histories. A failure prints a script for testdata.
func forAllPlans(t *testing.T, property func(*rapid.T, place.Input, place.Plan) error) {
	rapid.Check(t, func(t *rapid.T) {
		s, script := newScene(), ""
		edit := func(line string) {
			before := s.clone()
			s.edit(line)
			if _, err := s.input(); err != nil { // a rejected commit
				s = before
			} else {
				script += line + "\n"
			}
		}
		for _, name := range someMachines[:rapid.IntRange(1, len(someMachines)).Draw(t, "")] {
			edit(drawMachine(t, name))
		}
		for _, name := range someUnits {
			edit("unit " + name + " " + map[bool]string{true: "Replicas=2"}[strings.Contains(name, "@")])
		}
		for _, name := range someUnits {
			edit(drawUnit(t, name))
		}
		for range rapid.IntRange(1, 8).Draw(t, "") {
			in, _ := s.input()
			plan := place.Solve(in)
			script += "plan\n    " + strings.Join(describe(in, plan), "\n    ") + "\n"
			if err := property(t, in, plan); err != nil {
				t.Fatalf("\n%s%v", script, err)
			}
			s.carryOut(plan)
			for i := range s.current {
				s.current[i].Origins = strings.Fields(pick(t, "", "", "m1", "m2", "m3 m1"))
			}
			for range rapid.IntRange(1, 3).Draw(t, "") {
				edit(drawEdit(t))
			}
		}
	})
}

// settled is the input once a plan has been carried out.
func settled(in place.Input, plan place.Plan) place.Input {
	next := place.Input{Units: in.Units, Machines: slices.Clone(in.Machines), Current: running(plan)}
	for i, c := range next.Current {
		next.Current[i].Held = slices.ContainsFunc(in.Machines, func(m place.Machine) bool { return m.Name == c.Machine && m.Lost })
	}
	return next
}

func places(plan place.Plan, unit, machine string) bool {
	return slices.ContainsFunc(plan.Placements, func(p place.Placement) bool { return p.Unit == unit && p.Machine == machine })
}

func failure(what string, in place.Input, plan place.Plan) error {
	return fmt.Errorf("%s:\n    %s", what, strings.Join(describe(in, plan), "\n    "))
}

func TestPlansKeepEveryConstraintAndLeaveOutOnlyWhatFitsNowhere(t *testing.T) {
	forAllPlans(t, func(_ *rapid.T, in place.Input, plan place.Plan) error { return check(in, plan) })
}

func TestInputOrderDoesNotMatter(t *testing.T) {
	forAllPlans(t, func(t *rapid.T, in place.Input, plan place.Plan) error {
		mixed := place.Input{
			Units: rapid.Permutation(in.Units).Draw(t, ""), Machines: rapid.Permutation(in.Machines).Draw(t, ""),
			Current: rapid.Permutation(in.Current).Draw(t, ""), Moves: rapid.Permutation(in.Moves).Draw(t, ""),
			Exclusions: rapid.Permutation(in.Exclusions).Draw(t, ""),
		}
		if other := place.Solve(mixed); !reflect.DeepEqual(plan, other) {
			return failure("in another order", in, other)
		}
		if !slices.Equal(place.Rebalance(in), place.Rebalance(mixed)) || !reflect.DeepEqual(place.Why(in, someCopies...), place.Why(mixed, someCopies...)) {
			return fmt.Errorf("another order changes Rebalance or Why")
		}
		return nil
	})
}

func TestASettledClusterPlansNoChange(t *testing.T) {
	forAllPlans(t, func(_ *rapid.T, in place.Input, plan place.Plan) error {
		in = settled(in, plan)
		if again := place.Solve(in); !slices.Equal(plan.Placements, again.Placements) {
			return failure("the next plan", in, again)
		}
		return nil
	})
}

func TestEveryMoveHasACause(t *testing.T) {
	forAllPlans(t, func(_ *rapid.T, in place.Input, plan place.Plan) error {
		for _, p := range plan.Placements {
			before := slices.DeleteFunc(slices.Clone(in.Current), func(c place.Current) bool { return c.Unit != p.Unit })
			stays := slices.ContainsFunc(before, func(c place.Current) bool { return c.Machine == p.Machine })
			wantsCause := !p.Spec.Global && len(before) > 0 && !stays
			if len(before) <= 1 && wantsCause == plan.Causes[p.Unit].IsZero() {
				return fmt.Errorf("%s was at %v, and its cause is %q", p.Unit, before, plan.Causes[p.Unit].Code)
			}
		}
		return nil
	})
}

// Elsewhere, only globals and replaced units give way to those that fail over.
func TestLosingAMachineMovesOnlyItsUnits(t *testing.T) {
	forAllPlans(t, func(t *rapid.T, in place.Input, plan place.Plan) error {
		in = settled(in, plan)
		lost := &in.Machines[rapid.IntRange(0, len(in.Machines)-1).Draw(t, "")]
		lost.Lost = true
		after := place.Solve(in)
		displaced := map[string]bool{}
		for _, p := range after.Placements {
			for _, old := range plan.Placements {
				if old.Machine == p.Machine && slices.Contains(p.Spec.Replaces, old.Unit) {
					displaced[p.Machine] = true
				}
			}
		}
		for _, p := range plan.Placements {
			if p.Machine != lost.Name && !displaced[p.Machine] && !p.Spec.Global && !places(after, p.Unit, p.Machine) {
				return failure("losing "+lost.Name+" moves "+p.Unit, in, after)
			}
		}
		return nil
	})
}

func TestSolveMakesExactlyTheMovesOfRebalance(t *testing.T) {
	forAllPlans(t, func(_ *rapid.T, in place.Input, plan place.Plan) error {
		in = settled(in, plan)
		in.Moves = place.Rebalance(in)
		after := place.Solve(in)
		if placesAReplacer(plan, after) {
			// The moves have let it in, and it may have displaced any unit since.
			return check(in, after)
		}
		want := map[string]string{}
		for _, p := range plan.Placements {
			if !p.Spec.Global {
				want[p.Unit] = p.Machine
			}
		}
		for _, move := range in.Moves {
			for _, u := range tied(in, move.Unit) {
				if want[u.Name] == move.From {
					want[u.Name] = move.To
				}
			}
		}
		for unit, machine := range want {
			if !places(after, unit, machine) {
				return failure(fmt.Sprintf("after %v, %s is not on %s", in.Moves, unit, machine), in, after)
			}
		}
		return check(in, after)
	})
}

// placesAReplacer reports whether a later plan places a unit with Replaces= that an earlier one left out.
func placesAReplacer(earlier, later place.Plan) bool {
	return slices.ContainsFunc(later.Placements, func(p place.Placement) bool {
		return len(p.Spec.Replaces) > 0 && listed(earlier.Unplaced, p.Spec)
	})
}

// tied lists a unit's group: those that it must be beside or that must be beside it, and so on.
func tied(in place.Input, name string) []*manifest.Unit {
	c := newChecker(in, place.Plan{})
	first := c.active[slices.IndexFunc(c.active, func(u *manifest.Unit) bool { return u.Name == name })]
	return c.reachable(first, func(u, v *manifest.Unit) bool { return c.hasTie(u, v) || c.hasTie(v, u) })
}

func TestWhyAccountsForEveryMachine(t *testing.T) {
	forAllPlans(t, func(_ *rapid.T, in place.Input, plan place.Plan) error {
		for _, u := range newChecker(in, plan).active {
			e := place.Why(in, u.Name)[0]
			seen := slices.Concat(e.Machines, e.Possible)
			for _, v := range e.RuledOut {
				seen = append(seen, v.Machines...)
			}
			slices.Sort(seen)
			if len(seen) != len(in.Machines) || len(slices.Compact(seen)) != len(in.Machines) || len(e.Possible) > 0 && (u.Global || len(e.Machines) == 0) {
				return fmt.Errorf("%+v", e)
			}
		}
		return nil
	})
}

func TestRelationsAgreeWithTheChecker(t *testing.T) {
	forAllPlans(t, func(_ *rapid.T, in place.Input, _ place.Plan) error {
		for _, u := range in.Units {
			for _, v := range in.Units {
				conflicts := u != v && (names(u.Conflicts, v) || names(v.Conflicts, u) || names(targets(v.Rivals), u))
				if place.Conflicts(u, v) != conflicts || place.Follows(u, v.Name) != follows(u, v) {
					return fmt.Errorf("the relation of %s to %s is wrong", u.Name, v.Name)
				}
			}
		}
		return nil
	})
}
