package executor

import (
	"strings"
	"testing"
	"testing/fstest"

	"steward/internal/record"
	"steward/manifest"
)

// unitKind is a kind of unit that a change can meet. Its service is called NAME.service.
type unitKind struct {
	name             string
	service, options string // These are lines for [Service] and [X-Steward].
	trigger          string // This is the suffix of its trigger, if it has one.
	// started says that the test starts it, as a trigger or a person would.
	started bool
	// finishes says that it exits at once.
	finishes bool
}

var unitKinds = []unitKind{
	{name: "plain"},
	{name: "reloadable", service: "ExecReload=RELOAD"},
	{name: "reload", service: "ExecReload=RELOAD", options: "OnChange=reload"},
	{name: "reload-cleared", service: "ExecReload=RELOAD", options: "OnChange=reload"}, // An overlay clears ExecReload=.
	{name: "none", options: "OnChange=none"},
	{name: "loaded", options: "State=loaded"},
	{name: "by-hand", options: "State=loaded", started: true},
	{name: "by-hand-reload", service: "ExecReload=RELOAD", options: "State=loaded\nOnChange=reload", started: true},
	{name: "socket-idle", trigger: ".socket"},
	{name: "socket", trigger: ".socket", started: true},
	{name: "path", trigger: ".path", started: true},
	{name: "path-oneshot", service: "Type=oneshot", trigger: ".path", started: true},
	{name: "timer-idle", trigger: ".timer"},
	{name: "timer", trigger: ".timer", started: true},
	{name: "timer-reload", service: "ExecReload=RELOAD", options: "OnChange=reload", trigger: ".timer", started: true},
	{name: "oneshot", service: "Type=oneshot", finishes: true},
	{name: "oneshot-reload", service: "Type=oneshot\nExecReload=RELOAD", options: "OnChange=reload", finishes: true},
	{name: "oneshot-none", service: "Type=oneshot", options: "OnChange=none", finishes: true},
}

var triggerTexts = map[string]string{
	".socket": "[Socket]\nListenStream=/run/%N.sock\n",
	".path":   "[Path]\nPathExists=/run/never\n",
	".timer":  "[Timer]\nOnActiveSec=1d\n",
}

// changeKind is a kind of change, which is made to every kind of unit at once. Its zero value changes nothing.
type changeKind struct {
	name             string
	service, options string // These lines are added to [Service] and [X-Steward].
	overlay          string // These entries are added to the machine's overlay.
	file             string // This is added to a shipped file.
	templates        bool   // The shipped file differs while the content does not, as after a template's new result.
	flipsState       bool   // State= goes from launched to loaded, or back.
}

func TestDiffSaysWhatHappens(t *testing.T) {
	var scenarios []scenario
	for _, change := range []changeKind{
		{name: "a comment", service: "# A comment."},
		{name: "an option", options: "HealthyAfter=7s"},
		{name: "the unit", service: "Environment=V=2"},
		{name: "an overlay", overlay: "'*.service': {Service: {Nice: 2}},"},
		{name: "a shipped file", file: "more"},
		{name: "a template's result", templates: true},
		{name: "State=", flipsState: true},
		{name: "State= and the unit", flipsState: true, service: "Environment=V=2"},
	} {
		scenarios = append(scenarios, scenario{change.name, func(r *rig) { diffSaysWhatHappens(r, change) }})
	}
	onHost(t, scenarios...)
}

func diffSaysWhatHappens(r *rig, change changeKind) {
	old, next := r.renderKinds(changeKind{}), r.renderKinds(change)
	r.deploy(asStored(old)...)
	for _, kind := range unitKinds {
		name := kind.name + ".service"
		if kind.started {
			r.sh("systemctl start --no-block " + name)
			r.awaitState(name, record.Running, "")
		}
		if kind.started || old[name].Content.Start {
			r.awaitText(kind.name+".log", "start ")
		}
	}

	r.deploy(asStored(next)...)
	for _, kind := range unitKinds {
		name := kind.name + ".service"
		before, after := *old[name].Content, *next[name].Content
		effect := manifest.Diff(before, after)
		if change.templates {
			effect = manifest.DiffTemplates(after)
		} else if kind.started {
			effect = manifest.DiffRun(before, after)
		}
		want := kind.logAfter(effect, before.Start)
		r.await(name+" logs "+want+"after "+string(effect), func() bool {
			return r.read(kind.name+".log") == want && !r.copy(name).Reloading
		})
	}
}

// logAfter returns all that a unit of this kind has logged once an effect has come about.
func (k unitKind) logAfter(effect manifest.Effect, launched bool) string {
	disturbed := effect == manifest.EffectReload || effect == manifest.EffectRestart
	switch {
	case effect == manifest.EffectStart:
		return "start "
	case !launched && !k.started:
		return ""
	case k.finishes && disturbed:
		return "start start "
	case k.finishes:
		return "start "
	case effect == manifest.EffectReload:
		return "start reload "
	case effect == manifest.EffectRestart:
		return "start stop start "
	case effect == manifest.EffectStop:
		return "start stop "
	}
	return "start "
}

// renderKinds loads a repository that has every kind of unit with a change made, and returns its copies by name.
func (r *rig) renderKinds(change changeKind) map[string]Copy {
	logs := func(word string) string { return r.script(`printf "` + word + ` " >>%N.log`) }
	tree := fstest.MapFS{
		"files/conf":      {Data: []byte("text" + change.file)},
		"steward.yaml":    {Data: []byte("policy: {overridable: [Service.ExecReload, Service.Nice]}\n")},
		"machines/m.yaml": {Data: []byte("units: {" + change.overlay + " reload-cleared.service: {Service: {ExecReload: ''}}}\n")},
	}
	for _, kind := range unitKinds {
		commands := "ExecStart=sleep infinity\nExecStopPost=" + logs("stop")
		if kind.finishes {
			commands = "ExecStart=true\n"
		}
		options := kind.options
		if change.flipsState && kind.trigger == "" {
			var wasLoaded bool
			options, wasLoaded = strings.CutPrefix(options, "State=loaded")
			if !wasLoaded {
				options += "\nState=loaded"
			}
		}
		lines := []string{
			"[Service]", "ExecStartPre=" + logs("start"), commands, strings.ReplaceAll(kind.service, "RELOAD", logs("reload")), change.service,
			"[X-Steward]", "Files=files/conf:" + r.dir + "/" + kind.name + ".conf", options, change.options,
		}
		tree["units/"+kind.name+".service"] = &fstest.MapFile{Data: []byte(strings.Join(lines, "\n"))}
		if kind.trigger != "" {
			tree["units/"+kind.name+kind.trigger] = &fstest.MapFile{Data: []byte(triggerTexts[kind.trigger])}
		}
	}
	repo, problems := manifest.Load(tree, "")
	if repo == nil {
		r.Fatal(problems)
	}
	copies := map[string]Copy{}
	for _, u := range repo.Units {
		content := repo.Render(u, manifest.Machine{Name: "m"})
		c := Copy{Name: content.Name, Content: &content, Shipped: content.Shipped}
		if change.templates && len(c.Shipped) > 0 {
			c = filled(c, "another result")
		}
		copies[c.Name] = c
	}
	return copies
}

// asStored returns the copies with only what survives in a content's JSON.
func asStored(copies map[string]Copy) []Copy {
	var stored []Copy
	for _, c := range copies {
		content := *c.Content
		content.Timed = false
		c.Content = &content
		stored = append(stored, c)
	}
	return stored
}
