package unitfile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"steward/manifest/internal/strs"
)

// Addition is something that systemd has gained since release 247. An older systemd ignores it, or refuses the unit.
type Addition struct {
	// Name says what it is, as in "OpenFile=" or "Type=notify-reload". It never quotes a unit's own text.
	// Names are stored, so none may change.
	Name string
	// Since is the first release that has it.
	Since int
	// Essential says that without it a unit runs where or when it should not, or lacks what it needs to work.
	// Other additions tune, limit or confine a unit that does its work all the same.
	Essential bool
}

// addedKeys lists the keys that each release added.
var addedKeys = []struct {
	since            int
	essential, other string
}{
	{
		248, "AssertCPUFeature ConditionCPUFeature ExtensionImages IPCNamespacePath",
		"ExecPaths ManagedOOMMemoryPressureLimit ManagedOOMPreference NoExecPaths PrivateIPC",
	},
	{
		249, "AssertOSRelease ConditionFirmware ConditionOSRelease OnSuccess PropagatesStopTo StopPropagatedFrom Upholds",
		"BPFProgram OnSuccessJobMode SocketBindAllow SocketBindDeny",
	},
	{
		250, `AssertCPUPressure AssertIOPressure AssertMemoryPressure ConditionCPUPressure ConditionIOPressure
			ConditionMemoryPressure ExecSearchPath ExtraOptions LoadCredentialEncrypted SetCredentialEncrypted`,
		`ExitType Path.TriggerLimitBurst Path.TriggerLimitIntervalSec RestrictFileSystems RestrictNetworkInterfaces
			RuntimeRandomizedExtraSec StartupAllowedCPUs StartupAllowedMemoryNodes TTYColumns TTYRows`,
	},
	{251, "ExtensionDirectories", ""},
	{252, "AssertCredential ConditionCredential", ""},
	{253, "OpenFile", "LogFilterPatterns MemoryZSwapMax ReloadSignal"},
	{
		254, "ImportCredential",
		`DefaultStartupMemoryLow DelegateSubgroup ExtensionImagePolicy FileDescriptorStorePreserve MemoryKSM
			MemoryPressureThresholdSec MemoryPressureWatch MountImagePolicy RestartMaxDelaySec RestartMode RestartSteps
			RootEphemeral RootImagePolicy StartupMemoryHigh StartupMemoryLow StartupMemoryMax StartupMemorySwapMax
			StartupMemoryZSwapMax`,
	},
	{255, "", "CoredumpReceive NFTSet PollLimitBurst PollLimitIntervalSec SetLoginEnvironment SurviveFinalKillSignal"},
	{256, "PassFileDescriptorsToExec WantsMountsFor", "MemoryZSwapWriteback"},
	{257, "", "BindLogSockets DeferReactivation ManagedOOMMemoryPressureDurationSec PrivatePIDs"},
	{258, "AssertKernelModuleLoaded AssertVersion ConditionKernelModuleLoaded ConditionVersion", "RandomizedOffsetSec"},
}

// keyAdditions indexes addedKeys by key, or by Section.Key where another section had the key before.
var keyAdditions = sync.OnceValue(func() map[string]Addition {
	additions := map[string]Addition{}
	for _, added := range addedKeys {
		essential := strs.Set(added.essential)
		for name := range strings.FieldsSeq(added.essential + " " + added.other) {
			key := name[strings.IndexByte(name, '.')+1:]
			additions[name] = Addition{Name: key + "=", Since: added.since, Essential: essential[name]}
		}
	}
	return additions
})

// addedValue is a form of value that some keys did not always take.
type addedValue struct {
	keys string
	// pattern matches the values, and label stands for them after the key's "=".
	pattern, label string
	since          int
	essential      bool
}

const (
	directoryKeys = "RuntimeDirectory StateDirectory CacheDirectory LogsDirectory"
	actionKeys    = "FailureAction SuccessAction StartLimitAction JobTimeoutAction"
	commandKeys   = "ExecCondition ExecStartPre ExecStart ExecStartPost ExecReload ExecStopPre ExecStop ExecStopPost"
)

var addedValues = []addedValue{
	{"StandardOutput StandardError", `^truncate:`, "truncate:PATH", 248, true},
	{"ExitType", `^cgroup$`, "cgroup", 250, true},
	{directoryKeys, `[^\\]:[^:\s]`, "NAME:LINK", 250, true},
	{"LoadCredential", `^[^:/]+(:[^/%].*)?$`, "NAME without a full path", 251, true},
	{"CPUWeight StartupCPUWeight", `^idle$`, "idle", 252, false},
	{"Type", `^notify-reload$`, "notify-reload", 253, true},
	{"RootEphemeral", `^(?i)(true|yes|on|1|t|y)$`, "yes", 254, true},
	{actionKeys, `^soft-reboot`, "soft-reboot", 254, true},
	{"ListenStream ListenDatagram ListenSequentialPacket", `^vsock-`, "vsock-TYPE:ADDRESS", 256, true},
	{directoryKeys + " ConfigurationDirectory", `:\S*:ro\b`, "NAME::ro", 257, true},
	{"PrivateTmp", `^disconnected$`, "disconnected", 257, false},
	{"PrivateUsers", `^(self|identity)$`, "self or identity", 257, false},
	{"ProtectControlGroups", `^(private|strict)$`, "private or strict", 257, false},
	{"RestartMode", `^debug$`, "debug", 257, false},
	{"SocketProtocol", `^mptcp$`, "mptcp", 257, false},
	{commandKeys, `^[-@:+!]*\|`, "|COMMAND", 258, true},
}

type valueAddition struct {
	Addition
	pattern *regexp.Regexp
}

// valueAdditions indexes addedValues by key.
var valueAdditions = sync.OnceValue(func() map[string][]valueAddition {
	additions := map[string][]valueAddition{}
	for _, added := range addedValues {
		pattern := regexp.MustCompile(added.pattern)
		for key := range strings.FieldsSeq(added.keys) {
			addition := Addition{Name: key + "=" + added.label, Since: added.since, Essential: added.essential}
			additions[key] = append(additions[key], valueAddition{addition, pattern})
		}
	}
	return additions
})

var (
	// addedSpecifiers gives the release that added each. Before that, it makes the whole line invalid.
	addedSpecifiers = map[string]int{"%A": 249, "%M": 249, "%d": 251, "%q": 251, "%y": 251, "%Y": 251, "%D": 256}
	anySpecifier    = regexp.MustCompile(`%.`)
	// In the values of these keys, "%" is plain text.
	withoutSpecifiers = strs.Set("SetCredential SetCredentialEncrypted LogFilterPatterns StandardInputData")
	// These keys only describe a unit.
	descriptiveKeys = strs.Set("Description Documentation SyslogIdentifier LogExtraFields")
)

// AdditionsAfter lists what the entries use that a release of systemd lacks, once each and in the order of use.
// An assignment that a later one undoes does not count.
func (es Entries) AdditionsAfter(release int) []Addition {
	var lacking []Addition
	for _, e := range es {
		for _, addition := range e.additions() {
			if addition.Since > release && !slices.Contains(lacking, addition) && es.IsInForce(e) {
				lacking = append(lacking, addition)
			}
		}
	}
	return lacking
}

// IsInForce reports whether one of the entries counts, and is not undone by a later one.
func (es Entries) IsInForce(e Entry) bool {
	if IsDependency(e.Key) {
		return true
	}
	if list := ListOf(e.Setting); list != "" {
		return slices.Contains(es.List(e.Section, list), e)
	}
	return es.Last(e.Section, e.Key) == e
}

// additions lists those that one assignment uses. An added value stands for its key as well.
func (s Setting) additions() []Addition {
	if s.Value == "" || s.Section == "Install" || !IsDirective(s.Section, s.Key) {
		return nil
	}
	var used []Addition
	for _, added := range valueAdditions()[s.Key] {
		if added.pattern.MatchString(s.Value) {
			used = append(used, added.Addition)
		}
	}
	if added := cmp.Or(keyAdditions()[s.Key], keyAdditions()[s.Section+"."+s.Key]); added.Since != 0 && len(used) == 0 {
		used = append(used, added)
	}
	if withoutSpecifiers[s.Key] {
		return used
	}
	for _, specifier := range anySpecifier.FindAllString(s.Value, -1) {
		if since := addedSpecifiers[specifier]; since != 0 {
			used = append(used, Addition{Name: specifier + " in " + s.Key + "=", Since: since, Essential: !descriptiveKeys[s.Key]})
		}
	}
	return used
}
