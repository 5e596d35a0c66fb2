package sim

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"steward/internal/commits"
	"steward/internal/record"
	"steward/internal/words"
	"steward/manifest"
	"steward/manifest/unitfile"
)

// fileText is in every file, where errors would quote it. It must never reach the store.
const fileText = "TextOfAFile"

// healthyAfter is that of every unit.
const healthyAfter = 2 * time.Second

// behaviour is what a version of a unit does when it runs.
type behaviour string

const (
	works behaviour = "works"
	// crashes exits soon after each start.
	crashes behaviour = "crashes"
	// deaf runs, and never passes its health check.
	deaf behaviour = "deaf"
	// misrenders has a template that fails on the first host.
	misrenders behaviour = "misrenders"
)

// unitKind is a shape of unit that people write.
type unitKind int

const (
	replicas unitKind = iota
	global
	fenced
	manual
	instances
	follower
	balancer
	job
	unitKinds
)

// stems has the start of the names of each kind's units.
var stems = [unitKinds]string{"web", "agent", "lock", "db", "shard", "aide", "lb", "job"}

// isOneCopy reports whether the manual promises that a unit never runs twice. It goes by the name alone,
// so that the code under test has no say in it.
func isOneCopy(unit string) bool {
	many := []unitKind{replicas, global, balancer}
	return !slices.ContainsFunc(many, func(kind unitKind) bool { return strings.HasPrefix(unit, stems[kind]) })
}

// unitSource is one unit file, as the simulation edits it.
type unitSource struct {
	kind unitKind
	// name is the file's, and so the family's.
	name      string
	version   int
	behaviour behaviour
	copies    int
	// placement has further lines of [X-Steward].
	placement string
	// principal is the unit that a follower follows.
	principal string
	stopsIn   int
}

// repo is the repository's work tree.
type repo struct {
	w     *world
	units []*unitSource
	// states has each host's state in its overlay.
	states []manifest.MachineState
	// made counts the units and versions so far, so that each is new.
	made, comments int
	invalid        bool
	futuristic     bool
}

func newRepo(w *world) *repo {
	r := &repo{w: w}
	for range w.hosts {
		r.states = append(r.states, manifest.Active)
	}
	r.add(fenced)
	if w.chance(40) {
		r.add(replicas)
		r.add(balancer)
	}
	for range 2 + w.random.IntN(4) {
		r.add(unitKind(w.random.IntN(int(unitKinds))))
	}
	return r
}

func (r *repo) add(kind unitKind) *unitSource {
	r.made++
	u := &unitSource{kind: kind, behaviour: works, copies: 1 + r.w.random.IntN(4), stopsIn: pick(r.w, 2, 10, 20)}
	stem := fmt.Sprint(stems[kind], r.made)
	u.name = stem + ".service"
	if kind == replicas || kind == instances {
		u.name = stem + "@.service"
	}
	if kind == follower {
		u.principal = r.principal()
	}
	u.placement = r.drawPlacement(u)
	r.units = append(r.units, u)
	return u
}

// principal names a one-copy unit to follow, if there is one.
func (r *repo) principal() string {
	i := slices.IndexFunc(r.units, func(u *unitSource) bool { return u.kind == fenced || u.kind == manual })
	if i < 0 {
		return ""
	}
	return r.units[i].name
}

func (r *repo) drawPlacement(u *unitSource) string {
	w := r.w
	choices := []string{"", "", "Role=even", "MachineMetadata=load!=high"}
	switch u.kind {
	case follower:
		return ""
	case replicas:
		choices = append(choices, "Spread=zone", "Resources=cpu=1", "MaxUnavailable=2", "Conflicts="+strings.Replace(u.name, "@", "@*", 1))
	case fenced, manual:
		choices = append(choices, "MachineID="+pick(w, w.hosts...).name, "MachineID="+pick(w, w.hosts...).name, "Resources=cpu=2", "Rollback=yes", "Failover=fenced", "Failover=manual")
	}
	return pick(w, choices...)
}

func (r *repo) remove(u *unitSource) {
	r.units = slices.DeleteFunc(r.units, func(other *unitSource) bool { return other == u || other.principal == u.name })
}

// named returns the first unit that has one of some names, or nil.
func (r *repo) named(names []string) *unitSource {
	i := slices.IndexFunc(r.units, func(u *unitSource) bool { return slices.Contains(names, u.name) })
	if i < 0 {
		return nil
	}
	return r.units[i]
}

// edit gives a unit a new version.
func (r *repo) edit(u *unitSource, b behaviour) {
	r.made++
	u.version, u.behaviour = r.made, b
	r.w.history.Round().Edited = append(r.w.history.Round().Edited, u.name)
}

// faulty reports whether some unit's version does not work.
func (r *repo) faulty() bool {
	return slices.ContainsFunc(r.units, func(u *unitSource) bool { return u.behaviour != works })
}

// allowance is how many of the unit's copies the manual lets an update take down at once.
func (u *unitSource) allowance() int {
	if u.placement == "MaxUnavailable=2" {
		return 2
	}
	return 1 // That is 25% of up to seven.
}

// rollsBack reports whether the manual says that a failed update of the unit is undone.
func (u *unitSource) rollsBack() bool { return !isOneCopy(u.name) || u.placement == "Rollback=yes" }

// failsOver reports whether a copy must move to any active host when its own is lost.
func (r *repo) failsOver(unit string) bool {
	family := cmp.Or(unitfile.TemplateOf(unit), unit)
	followed := slices.ContainsFunc(r.units, func(u *unitSource) bool { return u.principal == family })
	return !followed && slices.ContainsFunc(r.units, func(u *unitSource) bool {
		return u.name == family && u.placement == "" && (u.kind == replicas || u.kind == fenced || u.kind == instances)
	})
}

func (u *unitSource) text() string {
	service := []string{"ExecStart=/bin/app", fmt.Sprintf("Environment=VERSION=%d IT=%s %s=1", u.version, u.behaviour, fileText), fmt.Sprint("TimeoutStopSec=", u.stopsIn)}
	options := []string{u.placement, "HealthyAfter=" + healthyAfter.String(), "HealthDeadline=15s"}
	switch u.kind {
	case replicas:
		options = append(options, fmt.Sprint("Replicas=", u.copies), "Port=8000", "HealthCheck=/bin/check")
	case global:
		options = append(options, "Global=true")
	case manual:
		service = append(service, "StateDirectory=data")
	case instances:
		options = append(options, "Instances="+strings.Join([]string{"a", "b", "c", "d"}[:u.copies], " "))
	case follower:
		if u.principal != "" {
			options = append(options, "MachineOf="+u.principal)
		}
	case balancer:
		service = append(service, "ExecReload=/bin/reload")
		options = append(options, "Global=true", "Discover=web*.service", fmt.Sprintf("Files=files/%s.tmpl:/etc/%[1]s.conf", u.name))
	case job:
		service = append(service, "Type=oneshot")
	}
	return "[Service]\n" + strings.Join(service, "\n") + "\n[X-Steward]\n" + strings.Join(options, "\n") + "\n"
}

func (u *unitSource) template() string {
	text := fileText + "{{range .Addresses}} <{{.Unit}} on {{.Machine}}>{{end}}\n"
	if u.behaviour == misrenders {
		text += `{{if eq .Machine "m0"}}{{.Metadata.` + fileText + `}}{{end}}`
	}
	return text
}

// commit reads the work tree as the branch's next commit, and does not push it.
func (r *repo) commit(message string) *commits.Commit {
	files := fstest.MapFS{"steward.yaml": {Data: fmt.Appendf(nil, "# %s %d\n", fileText, r.comments)}}
	for _, u := range r.units {
		files["units/"+u.name] = &fstest.MapFile{Data: fmt.Appendf(nil, "# %d\n%s", r.comments, u.text())}
		if u.kind == balancer {
			files["files/"+u.name+".tmpl"] = &fstest.MapFile{Data: []byte(u.template())}
		}
	}
	for i, h := range r.w.hosts {
		overlay := fmt.Sprintf("roles: [%s]\nmetadata: {zone: z%d, load: low}\ncapacity: {cpu: 4}\nstate: %s\n", []string{"even", "odd"}[i%2], i%3, r.states[i])
		files["machines/"+h.name+".yaml"] = &fstest.MapFile{Data: []byte(overlay)}
	}
	if r.invalid {
		files["units/slip.service"] = &fstest.MapFile{Data: []byte("[Service]\nExecStart=/bin/app\n[X-Steward]\nFailover=" + fileText + "\n")}
	}
	var needs record.Features
	if r.futuristic {
		needs = needs.With(futureOption)
	}
	commit := r.w.git.commitOf(files, message, needs)
	if commit.Repo == nil && !r.invalid {
		panic(fmt.Sprint("the simulation wrote an invalid repository: ", words.Sentences(commit.Errors)))
	}
	return commit
}

// behaviourOf tells what some content does when it runs.
func behaviourOf(content *manifest.Content) behaviour {
	for _, b := range []behaviour{crashes, deaf} {
		if bytes.Contains(content.Files[0].Data, []byte("IT="+b)) {
			return b
		}
	}
	return works
}

func isJob(content *manifest.Content) bool {
	return bytes.Contains(content.Files[0].Data, []byte("Type=oneshot"))
}
