package unitfile

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"steward/manifest/internal/strs"
)

// directivesText holds paragraphs: a line of sections, then the keys that systemd knows in them.
//
//go:embed directives.txt
var directivesText string

// directives holds the sorted keys of each of systemd's sections.
var directives = sync.OnceValue(func() map[string][]string {
	keys := map[string][]string{"Target": nil, "Device": nil}
	for paragraph := range strings.SplitSeq(directivesText, "\n\n") {
		sections, list, _ := strings.Cut(paragraph, "\n")
		for section := range strings.FieldsSeq(sections) {
			keys[section] = strs.SortedSet(append(keys[section], strings.Fields(list)...))
		}
	}
	return keys
})

// IsSection reports whether systemd knows a section in some kind of unit.
func IsSection(section string) bool {
	_, known := directives()[section]
	return known
}

// IsDirective reports whether systemd knows a key in a section.
func IsDirective(section, key string) bool {
	_, found := slices.BinarySearch(directives()[section], key)
	return found
}

// Directives lists all that systemd knows as Section.Key, in no particular order.
func Directives() []string {
	var names []string
	for section, keys := range directives() {
		for _, key := range keys {
			names = append(names, section+"."+key)
		}
	}
	return names
}

// SectionOf returns a section in which systemd knows key, or "".
func SectionOf(key string) string {
	for _, section := range []string{"Unit", "Install", "Service", "Timer", "Socket", "Path", "Mount"} {
		if IsDirective(section, key) {
			return section
		}
	}
	return ""
}

var (
	hardDependencies = strs.Set("Requires Requisite BindsTo")
	globDependencies = strs.Set("Requires Requisite BindsTo After Before Wants")
	// The dependencies are lists that nothing can reset.
	dependencies = strs.Set(`Requires Requisite BindsTo After Before Wants Upholds Conflicts PartOf OnFailure OnSuccess
		PropagatesReloadTo ReloadPropagatedFrom PropagatesStopTo StopPropagatedFrom JoinsNamespaceOf RequiresMountsFor WantsMountsFor`)
	commands = strs.Set("ExecCondition ExecStartPre ExecStart ExecStartPost ExecReload ExecStopPre ExecStop ExecStopPost")
	// The otherLists grow with each assignment, until an empty one.
	otherLists = strs.Set(`Documentation Environment EnvironmentFile PassEnvironment UnsetEnvironment SupplementaryGroups
		CPUAffinity NUMAMask AllowedCPUs StartupAllowedCPUs AllowedMemoryNodes StartupAllowedMemoryNodes CoredumpFilter
		CapabilityBoundingSet AmbientCapabilities SecureBits SystemCallFilter SystemCallArchitectures SystemCallLog
		RestrictAddressFamilies RestrictNamespaces RestrictFileSystems RestrictNetworkInterfaces
		ReadWritePaths ReadOnlyPaths InaccessiblePaths ReadWriteDirectories ReadOnlyDirectories InaccessibleDirectories
		ExecPaths NoExecPaths ExecSearchPath TemporaryFileSystem MountImages ExtensionImages ExtensionDirectories RootImageOptions
		RuntimeDirectory StateDirectory CacheDirectory LogsDirectory ConfigurationDirectory LogExtraFields LogFilterPatterns
		SetCredential SetCredentialEncrypted LoadCredential LoadCredentialEncrypted ImportCredential OpenFile
		SuccessExitStatus RestartPreventExitStatus RestartForceExitStatus Symlinks DeviceAllow DisableControllers Delegate
		IODeviceWeight IODeviceLatencyTargetSec IOReadBandwidthMax IOWriteBandwidthMax IOReadIOPSMax IOWriteIOPSMax
		BlockIODeviceWeight BlockIOReadBandwidth BlockIOWriteBandwidth IPAddressAllow IPAddressDeny
		IPIngressFilterPath IPEgressFilterPath BPFProgram SocketBindAllow SocketBindDeny NFTSet`)
	timers = strs.Set("OnCalendar OnActiveSec OnBootSec OnStartupSec OnUnitActiveSec OnUnitInactiveSec")
)

// IsDependency reports whether key ties a unit to others. Its assignments add up, and nothing resets them.
func IsDependency(key string) bool { return dependencies[key] }

// IsHardDependency reports whether a unit cannot start without the units that key names.
func IsHardDependency(key string) bool { return hardDependencies[key] }

// TakesGlobs reports whether key is a dependency in which steward expands globs. systemd itself ignores them.
func TakesGlobs(key string) bool { return globDependencies[key] }

// isSplitIntoWords reports whether the blanks between the words of key's value mean nothing.
func isSplitIntoWords(key string) bool {
	if otherLists[key] {
		// These lists take each assignment whole.
		return !strs.HasAnyPrefix(key, "EnvironmentFile", "SetCredential", "LoadCredential", "LogFilter", "OpenFile",
			"ExecSearchPath", "IPIngress", "IPEgress", "BPF")
	}
	return commands[key] || dependencies[key]
}

// StandsAlone reports whether a setting is in no list, and means the same wherever it stands among other keys.
func StandsAlone(s Setting) bool { return ListOf(s) == "" && orderGroup(s) == s.Key }

// ListOf names the list that an assignment adds to, or is empty if it simply replaces the last one.
// Some keys share a list: an empty OnCalendar= also drops every OnBootSec=.
func ListOf(s Setting) string {
	switch {
	case commands[s.Key] || otherLists[s.Key] || isQuadletList(s):
		return s.Key
	case timers[s.Key]:
		return "On"
	case s.Section == "Path" && (strings.HasPrefix(s.Key, "Path") || s.Key == "DirectoryNotEmpty"):
		return "Path"
	case s.Key == "BindPaths" || s.Key == "BindReadOnlyPaths":
		return "BindPaths"
	case s.Key == "StandardInputText" || s.Key == "StandardInputData":
		return "StandardInputData"
	}
	return strs.PrefixAmong(s.Key, "Listen", "Condition", "Assert")
}

// orderGroup is the same for keys whose order among each other matters to systemd.
func orderGroup(s Setting) string {
	group := strs.PrefixAmong(s.Key, "Timeout", "Standard", "StartLimit", "IOScheduling", "CPUScheduling", "Syslog", "OnFailure",
		"ReadWrite", "ReadOnly", "Inaccessible", "SetCredential", "LoadCredential", "RootHash")
	if group == "" {
		group = ListOf(s)
	}
	if group == "" {
		group = s.Key
	}
	return group
}
