// Package check gathers what is wrong with a work tree, in every environment, and says each thing once.
package check

import (
	"io/fs"
	"slices"
	"strings"

	"steward/manifest"
	"steward/manifest/diag"
	"steward/planner/place"
)

// Result is what a tree has, and its problems by position.
type Result struct {
	Problems diag.Problems `json:"problems"`
	Units    int           `json:"units"`
	Machines int           `json:"machines"`
}

// reading is the tree as one environment has it.
type reading struct {
	env string
	// repo is nil if the tree has errors.
	repo      *manifest.Repo
	problems  diag.Problems
	silencers diag.Silencers
}

// Tree checks a tree for one environment or, if env is empty, for none and for each: a cluster that runs any
// of them must accept it.
func Tree(tree fs.FS, env string) Result {
	first := read(tree, env)
	if first.repo == nil {
		return Result{Problems: merge([]reading{first})}
	}
	readings := []reading{first}
	if env == "" {
		for _, name := range first.repo.Envs() {
			readings = append(readings, read(tree, name))
		}
	}
	problems := merge(readings)
	// A silencer is known to be needless only once every environment has been read to its end.
	if env == "" && len(problems.Errors()) == 0 {
		problems = append(problems, needless(readings)...)
	}
	problems.Sort()
	return Result{Problems: problems, Units: len(first.repo.Units), Machines: len(first.repo.HostsOfEnv())}
}

func read(tree fs.FS, env string) reading {
	r := reading{env: env}
	r.repo, r.problems = manifest.Load(tree, env)
	if r.repo == nil {
		return r
	}
	r.problems = append(r.problems, r.repo.Objections(nil)...)
	r.silencers = r.repo.Silencers()
	warned := map[diag.Position]bool{}
	for _, p := range r.problems {
		warned[p.Position] = true
	}
	for _, p := range place.Lint(r.repo.Units, place.Offline(r.repo)) {
		// That no machine suits a line adds nothing to what is already said of it, such as a misspelt role.
		if !r.silencers.Silence(p) && (p.Name != diag.NoMachine || !warned[p.Position]) {
			r.problems = append(r.problems, p)
		}
	}
	return r
}

// merge lists each problem of the readings once. One that the first lacks names the environments that have it.
func merge(readings []reading) diag.Problems {
	var distinct diag.Problems
	envs := map[diag.Problem][]string{}
	for _, r := range readings {
		for _, p := range r.problems {
			if envs[p] == nil {
				distinct = append(distinct, p)
			}
			envs[p] = append(envs[p], r.env)
		}
	}
	merged := diag.Problems{}
	for _, p := range distinct {
		in := envs[p]
		if len(in) < len(readings) && isByDesign(p, in) {
			continue
		}
		if in[0] != readings[0].env {
			p.Message += " (with --env " + strings.Join(in, ", ") + ")"
		}
		merged = append(merged, p)
	}
	return merged
}

// isByDesign reports whether a warning that only some environments have is what environments are for: a
// shared line may serve only the others, and the units may be incomplete until one is chosen.
func isByDesign(p diag.Problem, envs []string) bool {
	switch p.Name {
	case diag.NoEffect, diag.NoInstances:
		return !strings.HasPrefix(p.Path, "envs/")
	case diag.UnknownUnit, diag.EmptyField:
		return slices.Equal(envs, []string{""})
	}
	return false
}

// needless warns of the silencers that no reading has needed.
func needless(readings []reading) diag.Problems {
	needed := map[diag.Silencer]bool{}
	for _, r := range readings {
		for silencer, is := range r.silencers.Needed() {
			needed[silencer] = needed[silencer] || is
		}
	}
	knowsMachines := len(readings[0].repo.Hosts()) > 0
	var c diag.Collector
	for silencer, is := range needed {
		// Without machines/, only `plan --live` can tell that no machine suits a unit.
		if !is && (knowsMachines || silencer.Name != diag.NoMachine) {
			const hint = "remove it, or put it directly above the line that the warning names"
			c.Warnf(silencer.Position, diag.BadSilencer, hint, "there is no %s warning here to silence", silencer.Name)
		}
	}
	return c.Problems()
}
