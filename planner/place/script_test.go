package place_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing/fstest"

	"steward/internal/record"
	"steward/internal/words"
	"steward/manifest"
	"steward/planner/place"
)

// scene is a repository and a cluster, as the lines of a script change them:
//
//	reset                        start again
//	machine NAME [YAML]          write an overlay
//	unit NAME [OPTION; ...]      write a unit; options are [X-Steward]'s until one names another section
//	remove NAME                  delete a unit
//	lose|hold|revive MACHINE     hold is a loss that is no cause to move yet
//	close|confuse MACHINE [WHY]  it takes nothing new; its metadata is in doubt
//	identify MACHINE [ID]        the host reports this machine ID, or none
//	foreign MACHINE UNIT         the host has a unit of its own
//	running MACHINE UNIT...      copies that are there already
//	next UNIT MACHINE            a copy is on its way there
//	move UNIT FROM TO            an operator's move, for the next plan
//	exclude UNIT MACHINE...      they have turned out not to run it
//	origins UNIT MACHINE...      failovers or drains took it from these, until the next plan
//	settle MACHINE               it has only just come back, until it is revived
type scene struct {
	files    fstest.MapFS
	trouble  map[string]trouble
	ids      map[string]string
	foreign  map[string][]string
	current  []place.Current
	moves    []record.Move
	excluded []place.Exclusion
}

// trouble is the last line that lost, held, revived, closed or confused a machine.
type trouble struct{ verb, why string }

// reason stands for any reason that a caller may give. Placement only passes it on.
func (t trouble) reason(fallback string) record.Reason {
	return record.Reason{Code: record.Sentence, Detail: cmp.Or(t.why, fallback)}
}

func newScene() *scene {
	return &scene{files: fstest.MapFS{"steward.yaml": {}}, trouble: map[string]trouble{}, ids: map[string]string{}, foreign: map[string][]string{}}
}

func (s *scene) clone() *scene {
	return &scene{maps.Clone(s.files), maps.Clone(s.trouble), maps.Clone(s.ids), maps.Clone(s.foreign), slices.Clone(s.current), slices.Clone(s.moves), slices.Clone(s.excluded)}
}

func unitText(options string) []byte {
	return []byte("[Service]\nExecStart=/bin/true\n[X-Steward]\n" + strings.ReplaceAll(options, "; ", "\n") + "\n")
}

// edit obeys a line, and reports whether it knows it.
func (s *scene) edit(line string) bool {
	verb, rest, _ := strings.Cut(line, " ")
	name, rest, _ := strings.Cut(rest, " ")
	switch words := strings.Fields(rest); verb {
	case "reset":
		*s = *newScene()
	case "machine":
		s.files["machines/"+name+".yaml"] = &fstest.MapFile{Data: []byte("{" + rest + "}")}
	case "unit":
		text := unitText(rest)
		if strings.HasSuffix(name, ".timer") {
			text = []byte(strings.Replace(string(text), "[Service]\nExecStart=/bin/true", "[Timer]\nOnCalendar=daily", 1))
		}
		if path, isMount := strings.CutSuffix(name, ".mount"); isMount {
			text = []byte("[Mount]\nWhat=tmpfs\nWhere=/" + strings.ReplaceAll(path, "-", "/") + "\n[X-Steward]\n" + rest + "\n")
		}
		if strings.HasSuffix(name, ".slice") {
			text = []byte("[Slice]\nTasksMax=9\n[X-Steward]\n" + rest + "\n")
		}
		s.files["units/"+name] = &fstest.MapFile{Data: text}
	case "remove":
		delete(s.files, "units/"+name)
	case "lose", "hold", "revive", "close", "confuse", "settle":
		s.trouble[name] = trouble{verb, rest}
	case "identify":
		s.ids[name] = rest
	case "foreign":
		s.foreign[name] = words
	case "running":
		for _, unit := range words {
			s.current = append(s.current, place.Current{Unit: unit, Machine: name})
		}
	case "next":
		s.current[slices.IndexFunc(s.current, func(c place.Current) bool { return c.Unit == name })].Next = rest
	case "origins":
		s.current[slices.IndexFunc(s.current, func(c place.Current) bool { return c.Unit == name })].Origins = words
	case "exclude":
		for _, machine := range words {
			s.excluded = append(s.excluded, place.Exclusion{Unit: name, Machine: machine, Reason: record.Reason{Code: record.CannotPrepare}})
		}
	case "move":
		s.moves = append(s.moves, record.Move{Unit: name, From: words[0], To: words[1]})
	default:
		return false
	}
	return true
}

func (s *scene) input() (place.Input, error) {
	repo, problems := manifest.Load(s.files, "")
	if repo == nil {
		return place.Input{}, fmt.Errorf("%s", problems.Errors())
	}
	in := place.Input{Units: repo.Units, Machines: place.Offline(repo), Moves: s.moves, Exclusions: s.excluded}
	for i := range in.Machines {
		m := &in.Machines[i]
		m.ID = s.ids[m.Name]
		m.Foreign = s.foreign[m.Name]
		switch t := s.trouble[m.Name]; t.verb {
		case "lose", "hold":
			m.Lost = true
		case "settle":
			m.Settling = true
		case "close":
			m.Closed = t.reason("cannot get the commit")
		case "confuse":
			m.InDoubt = t.reason("has roles that disagree")
		}
	}
	for _, c := range s.current {
		u := repo.Unit(c.Unit)
		c.Held = s.trouble[c.Machine].verb == "hold" || s.trouble[c.Machine].verb == "lose" && u != nil && u.Failover == manifest.Manual
		in.Current = append(in.Current, c)
	}
	return in, nil
}

// carryOut makes a plan what is running.
func (s *scene) carryOut(plan place.Plan) {
	s.current = running(plan)
	s.moves = nil
}

func running(plan place.Plan) (current []place.Current) {
	for _, p := range plan.Placements {
		current = append(current, place.Current{Unit: p.Unit, Machine: p.Machine})
	}
	return current
}

// describe prints a plan by machine. + marks a copy that is new there.
func describe(in place.Input, plan place.Plan) (lines []string) {
	byMachine := map[string]string{}
	var notes []string
	for _, p := range plan.Placements {
		byMachine[p.Machine] += " "
		if !slices.ContainsFunc(in.Current, func(c place.Current) bool { return c.Unit == p.Unit && c.Machine == p.Machine }) {
			byMachine[p.Machine] += "+"
		}
		byMachine[p.Machine] += p.Unit
		if !plan.Causes[p.Unit].IsZero() {
			notes = append(notes, "moved "+p.Unit+": "+words.Sentence(plan.Causes[p.Unit]))
		}
	}
	for _, machine := range slices.Sorted(maps.Keys(byMachine)) {
		lines = append(lines, machine+":"+byMachine[machine])
	}
	for _, r := range plan.Unplaced {
		notes = append(notes, "unplaced "+r.Unit+": "+words.Sentence(r.Reason))
	}
	for _, r := range plan.Stays {
		notes = append(notes, "note "+r.Unit+": "+words.Sentence(r.Reason))
	}
	for _, r := range plan.Returns {
		notes = append(notes, "later "+r.Unit+" returns to "+r.To)
	}
	return append(lines, notes...)
}
