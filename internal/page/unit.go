package page

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"steward/internal/history"
	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
	"steward/manifest/unitfile"
)

// unitPage is the view of one unit, or of all the instances of a template.
type unitPage struct {
	// Problem says why there is nothing else.
	Problem string `json:"problem,omitempty"`
	// Template is set for an instance.
	Template string               `json:"template,omitempty"`
	Copies   []placedCopy         `json:"copies,omitempty"`
	Versions []version            `json:"versions,omitempty"`
	Why      listing[explanation] `json:"why"`
	History  listing[deployment]  `json:"history"`
	Events   listing[event]       `json:"events"`
	// TakesTokens says that the API, which has the logs, is served beside the page.
	TakesTokens bool `json:"takesTokens,omitempty"`
}

// placedCopy has no Age while nothing runs, and no Restarts if its machine counts none.
type placedCopy struct {
	unitCopy
	Machine  string `json:"machine"`
	Age      string `json:"age,omitempty"`
	Restarts string `json:"restarts,omitempty"`
}

// version is a commit that last changed some of the copies.
type version struct {
	commit
	Copies int `json:"copies"`
}

// explanation is what `stewardd why` says of one unit.
type explanation struct {
	Unit   string `json:"unit"`
	Place  label  `json:"place"`
	Reason prose  `json:"reason,omitempty"`
	// Others says how the other machines would suit it.
	Others []suitability `json:"others,omitempty"`
}

type suitability struct {
	Machines string `json:"machines"`
	Text     prose  `json:"text"`
}

func (d *details) unitPage(r *http.Request) unitPage {
	ctx, name := r.Context(), r.URL.Query().Get("name")
	if unitfile.CheckName(name) != nil || !unitfile.ParseName(name).Kind.Known() {
		return unitPage{Problem: "That is no unit's name. Write it as in db.service, web@1.service or web@.service."}
	}
	shown, _ := d.status.current(ctx)
	copies := copiesOf(name, shown.status)
	page := unitPage{Copies: placedCopies(copies, failuresOf(shown.status)), Events: d.eventsOf(ctx, name), TakesTokens: r.TLS != nil}
	if family := familyOf(name); family != name {
		page.Template = family
	}

	why, err := d.why.get(ctx, name)
	page.Why = explanations(why)
	if err != nil {
		page.Why = failedListing[explanation](err)
	}

	h, err := d.history.get(ctx, "")
	page.Versions = versions(copies, h.Commits)
	page.History = deployments(concerning(name, copies, h.Commits))
	if err != nil {
		page.History = failedListing[deployment](err)
	}
	return page
}

func copiesOf(name string, s view.Status) []view.Copy {
	var copies []view.Copy
	for _, c := range s.Units {
		if c.Unit == name || familyOf(c.Unit) == name {
			copies = append(copies, c)
		}
	}
	return copies
}

// placedCopies puts the worst first, and otherwise goes by name.
func placedCopies(copies []view.Copy, failed failures) []placedCopy {
	var placed []placedCopy
	for _, c := range copies {
		p := placedCopy{unitCopy: failed.describe(c), Machine: c.Machine}
		if c.Age != nil {
			p.Age = words.Age(time.Duration(*c.Age) * time.Second)
		}
		if !c.Started.IsZero() {
			p.Restarts = strconv.Itoa(c.Restarts)
		}
		placed = append(placed, p)
	}
	slices.SortFunc(placed, func(a, b placedCopy) int {
		return cmp.Or(cmp.Compare(severity(b.Tone), severity(a.Tone)), compareNames(a.Unit, b.Unit), compareNames(a.Machine, b.Machine))
	})
	return placed
}

// versions counts the copies by commit. One that the history no longer has is given by its ID alone.
func versions(copies []view.Copy, entries []history.Entry) []version {
	notes := map[string]record.CommitNote{}
	for _, e := range entries {
		for _, c := range commitsOf(e) {
			notes[c.Commit] = c
		}
	}
	var list []version
	for _, count := range view.Tally(copies, func(c view.Copy) string { return c.Commit }) {
		if count.Kind != "" {
			list = append(list, version{commitOf(cmp.Or(notes[count.Kind], record.CommitNote{Commit: count.Kind})), count.N})
		}
	}
	return list
}

// concerning lists the deployments that edit a unit, or that one of its copies is from.
func concerning(name string, copies []view.Copy, entries []history.Entry) []history.Entry {
	inUse := map[string]bool{}
	for _, c := range copies {
		inUse[c.Commit] = true
	}
	editsIt := func(e record.Edit) bool {
		return e.Kind != record.MachineChanged && (e.Name == name || e.Name == familyOf(name) || familyOf(e.Name) == name)
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e history.Entry) bool { return !inUse[e.Commit] && !slices.ContainsFunc(e.Edits, editsIt) })
}

func explanations(why view.Why) listing[explanation] {
	var list listing[explanation]
	for _, e := range why.Units {
		list.Items = append(list.Items, explanationOf(e))
	}
	slices.SortFunc(list.Items, func(a, b explanation) int { return compareNames(a.Unit, b.Unit) })
	if why.More > 0 {
		list.Note = prose{{Text: fmt.Sprintf("And %d more, each of which has a view of its own.", why.More)}}
	}
	return list
}

func explanationOf(e view.Explained) explanation {
	out := explanation{Unit: e.Unit, Place: label{"is not placed", bad}, Reason: words.PublicIn("why", e.Cause)}
	if len(e.Machines) > 0 {
		out.Place = label{"belongs on " + machineList(e.Machines), good}
	}
	if len(e.Possible) > 0 {
		out.Others = append(out.Others, suitability{machineList(e.Possible), prose{{Text: "would do"}}})
	}
	for _, ruledOut := range e.RuledOut {
		out.Others = append(out.Others, suitability{machineList(ruledOut.Machines), words.PublicIn("why", ruledOut.Cause)})
	}
	return out
}

func machineList(names []string) string {
	return words.NameList(slices.SortedFunc(slices.Values(names), compareNames))
}
