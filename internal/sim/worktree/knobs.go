package worktree

import (
	"slices"
	"strings"
)

// knob is a key that commits change, with the values that it can get.
//
// The empty value removes the key. A good value can leave a unit with no place, or be rejected beside
// some other key's value. A bad one makes copies fail, and the first good one mends it. [Author.fill]
// says what the words in braces stand for.
type knob struct {
	path      string
	good, bad []string
	// kinds are the units that it is for. It is nil for a file that is no unit's.
	kinds []Kind
}

// These words make the simulated programs misbehave, wherever a command line or the environment has them.
const (
	// Crashes exits soon after each start.
	Crashes = "crashes"
	// CrashesLate exits 15 s after each start.
	CrashesLate = "leaks"
	// Deaf runs, and never passes a health check.
	Deaf = "deaf"
)

// These are what the simulated hosts lack, or cannot make sense of.
const (
	NoSuchProgram = "/no/such/program"
	NoSuchUser    = "nobdy"
	NoSuchPath    = "/nowhere"
	// OnEvenHosts is a path that only every other host has.
	OnEvenHosts = "/etc/even"
	// FailingCommand is there, and always fails.
	FailingCommand = "/bin/false"
	// BadPool is a typo that no program starts or reloads with, if one of its files has it.
	BadPool = "2O"
)

const (
	addressesFile = "files/addresses.tmpl:/etc/%n/addresses"
	addressesText = FileText + "{{range .Addresses}} <{{.Unit}} on {{.Machine}}>{{end}}"
	poolText      = FileText + ` pool={{.Metadata.pool}} tier={{index .Metadata "tier"}}`
	// failsOnFirstHost is a part of a template.
	failsOnFirstHost = `{{if eq .Machine "m0"}}{{.Metadata.` + FileText + `}}{{end}}`
)

var (
	instanceLists = values("a", "a b", "a b c", "b c d", "a b c d")

	daemons  = []Kind{Replicas, Peers, Global, Base, Balancer, Tool, Fenced, Manual, Instances, Follower}
	services = append(slices.Clip(daemons), Job, Timed, Activated)
	// Only a role keeps a base off a machine, and with it the units that require it.
	placed    = []Kind{Replicas, Peers, Global, Balancer, Tool, Fenced, Manual, Instances, Job, Timed, Activated}
	movable   = []Kind{Replicas, Peers, Fenced, Manual, Instances, Job}
	many      = []Kind{Replicas, Peers, Global, Base, Balancer, Instances}
	dependent = []Kind{Replicas, Replicas, Global, Fenced, Instances}
)

func values(list ...string) []string { return list }

// serviceKnobs are systemd's keys in a service's own file or drop-in.
var serviceKnobs = append([]knob{
	{"Service ExecStart", values("/bin/app --version {n}"), values("/bin/app "+Crashes+" {n}", "/bin/app "+Deaf+" {n}", NoSuchProgram+" {n}"), services},
	{"Service ExecStart", values("/bin/app --version {n}"), values("/bin/app " + CrashesLate + " {n}"), daemons},
	{"Service Environment", values("VERSION={n}", "VERSION={n}", ""), values("VERSION={n} IT=" + Crashes), services},
	{"Service ExecStartPre", values("", "/bin/migrate {n}"), values(FailingCommand, NoSuchProgram), services},
	{"Service ExecReload", values("/bin/reload", "/bin/reload {n}", ""), nil, daemons},
	{"Service ExecStop", values("", "/bin/stop {n}"), nil, services},
	{"Service ExecStopPost", values("", "/bin/clean {n}", "/bin/clean {n}"), nil, services},
	{"Service User", values("", "app"), values(NoSuchUser), services},
	{"Service WorkingDirectory", values("", "/srv"), values(NoSuchPath), services},
	{"Service Restart", values("", "always", "always", "on-failure"), nil, daemons},
	{"Service TimeoutStopSec", values("2", "10", "20"), nil, services},
	{"Service Slice", values("", "{slice}", "{slice}"), nil, dependent},
	{"Unit ConditionPathExists", values("", "/etc"), values(NoSuchPath, OnEvenHosts), services},
	{"Unit Requires", values("", "{base}", "{base}"), nil, dependent},
	{"Unit BindsTo", values("", "{base}"), nil, dependent},
	{"Unit PartOf", values("", "{base}"), nil, dependent},
	{"Unit BindsTo", values("", "{followed}", "{followed}"), nil, []Kind{Follower}},
	{"Service Environment", values("VERSION={n}"), nil, []Kind{Handler}},
}, tieKnobs...)

// optionKnobs are the keys of [X-Steward].
var optionKnobs = []knob{
	{"X-Steward Global", values("", "true"), nil, []Kind{Tool}},
	{"X-Steward Replicas", values("0", "1", "2", "3", "3", "4", "4", "8"), nil, []Kind{Replicas, Peers}},
	{"X-Steward Instances", instanceLists, nil, []Kind{Instances}},
	{"X-Steward State", values("", "", "launched", "loaded", "inactive"), nil, placed},

	{"X-Steward Role", values("", "even", "odd", "even odd"), values("wbe"), placed},
	{"X-Steward Role", values("", "", "even", "even odd"), nil, []Kind{Base}},
	{"X-Steward MachineID", values("", "{host}", "{host}"), values("m99"), []Kind{Fenced, Manual, Job}},
	{"X-Steward MachineMetadata", values("", "load!=high", "load!=high", "zone!=z0"), values("zone=nowhere"), placed},
	{"X-Steward PlacementMetadata", values("", "load=low", "zone=z1"), nil, movable},
	{"X-Steward MachineOf", values("{principal}"), nil, []Kind{Follower}},
	{"X-Steward MachineOfAll", values("", "{principal}"), nil, []Kind{Job}},
	{"X-Steward Conflicts", values("", "", "{siblings}", "{principal}"), nil, placed},
	{"X-Steward Replaces", values("", "{principal}"), nil, []Kind{Fenced, Job}},
	{"X-Steward Resources", values("", "cpu=1", "cpu=2"), values("cpu=64"), placed},
	{"X-Steward Spread", values("", "zone", "zone"), nil, []Kind{Replicas, Peers, Instances}},
	{"X-Steward TakeOver", values("", "yes"), nil, []Kind{Global, Job}},
	{"X-Steward Labels", values("", "team=a", "team=a", "team=b"), nil, services},
	{"X-Steward Failover", values("", "fenced", "manual"), nil, []Kind{Fenced, Manual, Instances}},
	{"X-Steward Failover", values("", "immediate", "fenced"), nil, []Kind{Replicas}},

	{"X-Steward Files", values("", "files/app.conf:/etc/%n/conf", "files/pool.tmpl:/etc/%n/conf", "files/pool.tmpl:/etc/%n/conf:0600"), nil, services},
	{"X-Steward Secrets", values("", "secrets/token.age", "secrets/token.age"), nil, services},
	{"X-Steward Artifact", values("", "https://example.com/app-{n}.tgz /opt/app sha256="+strings.Repeat("0", 64)), nil, services},
	{"X-Steward Port", values("8000", "8100"), nil, []Kind{Replicas}},
	{"X-Steward Discover", values("web*.service", "web*@1.service", "web*.service peer*.service"), nil, []Kind{Balancer}},

	{"X-Steward OnChange", values("", "restart", "reload", "reload", "none"), nil, services},
	{"X-Steward MaxUnavailable", values("", "1", "2", "50%"), nil, many},
	{"X-Steward RunOnce", values("", "yes", "no"), nil, []Kind{Job}},
	{waitKey, values("", "{prerequisite}", "{prerequisite}"), nil, []Kind{Replicas, Global, Balancer, Fenced, Instances, Follower, Job}},
	{"X-Steward Promote", values("", "auto", "manual", "manual"), nil, many},
	{"X-Steward Rollback", values("", "yes", "no"), nil, services},
	{"X-Steward HealthCheck", values("", "/bin/check", "/bin/check {n}"), values(FailingCommand), daemons},
	{"X-Steward HealthyAfter", values("2s", "3s", "5s"), nil, services},
	{"X-Steward HealthyAfter", values("2s", "3s"), nil, []Kind{Handler}},
	{"X-Steward HealthDeadline", values("15s", "20s"), nil, services},
}

// otherUnitKnobs are the keys of the units that are no services, by their files' extensions.
var otherUnitKnobs = map[string][]knob{
	".slice":  {{path: "Slice CPUWeight", good: values("{n}")}, {path: "X-Steward Global", good: values("", "true")}},
	".timer":  {{path: "Timer RandomizedDelaySec", good: values("{n}", "")}},
	".socket": {{path: "Socket Backlog", good: values("{n}", "")}},
}

// dropInKnobs are for a drop-in that reaches one family, or all services.
var dropInKnobs = []knob{
	{path: "Service Environment", good: values("", "DROPIN={n}", "DROPIN={n}"), bad: values("DROPIN=" + Crashes)},
	{path: "Service User", good: values("", "app"), bad: values(NoSuchUser)},
	{path: "Unit ConditionPathExists", good: values("", "/etc"), bad: values(NoSuchPath)},
	{path: "X-Steward MaxUnavailable", good: values("", "", "2")},
}

// presetKnobs are for steward.yaml and an environment's file. The first preset selects by labels, and the second by names.
var presetKnobs = []knob{
	{path: "presets -1 labels team", good: values("a", "b")},
	{path: "presets -1 set Service Environment", good: values("[PRESET={n}]"), bad: values("[PRESET=" + Crashes + "]")},
	{path: "presets -1 set Service User", good: values("", "app"), bad: values(NoSuchUser)},
	{path: "presets -2 units", good: values(`"web*"`, `"lock*"`, `"agent*"`)},
	{path: "presets -2 set Service Nice", good: values("1", "2", "3")},
	{path: "presets -2 set X-Steward MaxUnavailable", good: values("", "2")},
	{path: "presets -2 set X-Steward Role", good: values("", "even"), bad: values("wbe")},
}

// configKnobs are the other keys of steward.yaml.
var configKnobs = []knob{
	{path: "policy overridable", good: values("[Service.Environment, Service.Memory*, Service.User]", `["Service.*"]`)},
	{path: "units", good: values("", "[units]", "[units, spare]", "[units, spare]")},
	{path: "ignore", good: values("", "[attic]", "["+spareUnit+"]")},
}

// overlayKnobs are for the overlay of a role or a machine.
var overlayKnobs = []knob{
	{path: "metadata pool", good: values("1{n}"), bad: values(BadPool, BadPool, "null")},
	{path: "metadata rack", good: values("", "r{n}")},
	{path: "capacity cpu", good: values("4", "4", "8", "2")},
	{path: "units *.service Service Environment", good: values("", "[OVERLAY={n}]"), bad: values("[OVERLAY=" + Crashes + "]")},
	{path: "units web* Service MemoryMax", good: values("", "{n}M")},
	{path: "units lock* Service User", good: values("", "app"), bad: values(NoSuchUser)},
}

var roleKnobs = append(slices.Clip(overlayKnobs), knob{path: "state", good: values("", "", "", "cordoned", "drained")})

var machineKnobs = append(slices.Clip(overlayKnobs),
	knob{path: "roles", good: values("[even]", "[odd]")},
	knob{path: "metadata zone", good: values("z0", "z1", "z2")},
	knob{path: "metadata load", good: values("low", "low", "high")},
	stateKnob,
)

var stateKnob = knob{path: "state", good: values("", "active", "cordoned", "drained", "drained")}

// assets are the files that units ship. The first good value of each is what it begins with.
var assets = []struct {
	file string
	knob
}{
	{"files/app.conf", knob{good: values(FileText + " pool=1{n}"), bad: values(FileText + " {n} pool=" + BadPool)}},
	{"files/pool.tmpl", knob{good: values(poolText + " {n}"), bad: values(poolText+" pool="+BadPool, poolText+failsOnFirstHost)}},
	{"files/addresses.tmpl", knob{good: values("{n} " + addressesText), bad: values(addressesText + failsOnFirstHost)}},
	{"secrets/token.age", knob{good: values(secretFor("all")), bad: values(secretFor("even"), secretFor("none"))}},
}

// slips are mistakes for which a commit must be rejected.
var slips = []struct {
	key   Key
	value string
}{
	{Key{"units/service.d/slip.conf", "X-Steward Failover"}, FileText},
	{Key{"units/service.d/slip.conf", "X-Steward Files"}, "files/" + FileText + ":/etc/slip"},
	{Key{"machines/m0.yaml", FileText}, "1"},
	{Key{"roles/even.yaml", "capacity memory"}, FileText},
	{Key{"steward.yaml", FileText}, "1"},
	{Key{"envs/staging.yaml", FileText}, "1"},
	{Key{"secrets/plain.age", ""}, FileText},
}
