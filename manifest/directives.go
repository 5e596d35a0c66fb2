package manifest

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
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
			keys[section] = sortedSet(append(keys[section], strings.Fields(list)...))
		}
	}
	return keys
})

// typeSections gives the section that belongs to each type of unit.
var typeSections = map[string]string{
	".service": "Service", ".socket": "Socket", ".timer": "Timer", ".path": "Path", ".mount": "Mount",
	".automount": "Automount", ".swap": "Swap", ".target": "Target", ".slice": "Slice", ".device": "Device",
}

var unitSuffixes = sortedKeys(typeSections)

func isDirective(section, key string) bool {
	_, found := slices.BinarySearch(directives()[section], key)
	return found
}

// homeOf names a section in which systemd knows key, or is empty.
func homeOf(key string) string {
	for _, section := range []string{"Unit", "Install", "Service", "Timer", "Socket", "Path", "Mount"} {
		if isDirective(section, key) {
			return section
		}
	}
	return ""
}

var (
	hardDependencies = setOf("Requires Requisite BindsTo")
	globDependencies = setOf("Requires Requisite BindsTo After Before Wants")
	// dependencies are lists that nothing can reset.
	dependencies = setOf(`Requires Requisite BindsTo After Before Wants Upholds Conflicts PartOf OnFailure OnSuccess
		PropagatesReloadTo ReloadPropagatedFrom PropagatesStopTo StopPropagatedFrom JoinsNamespaceOf RequiresMountsFor WantsMountsFor`)
	commands = setOf("ExecCondition ExecStartPre ExecStart ExecStartPost ExecReload ExecStopPre ExecStop ExecStopPost")
	// otherLists grow with each assignment, until an empty one.
	otherLists = setOf(`Documentation Environment EnvironmentFile PassEnvironment UnsetEnvironment SupplementaryGroups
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
	timers = setOf("OnCalendar OnActiveSec OnBootSec OnStartupSec OnUnitActiveSec OnUnitInactiveSec")
)

// listOf names the list that an assignment adds to, or is empty if it simply replaces the last one.
// Some keys share a list: an empty OnCalendar= also drops every OnBootSec=.
func listOf(s Setting) string {
	switch {
	case commands[s.Key] || otherLists[s.Key]:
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
	return prefixAmong(s.Key, "Listen", "Condition", "Assert")
}

// orderGroup is the same for keys whose order among each other matters to systemd.
func orderGroup(s Setting) string {
	group := prefixAmong(s.Key, "Timeout", "Standard", "StartLimit", "IOScheduling", "CPUScheduling", "Syslog", "OnFailure",
		"ReadWrite", "ReadOnly", "Inaccessible", "SetCredential", "LoadCredential", "RootHash")
	if group == "" {
		group = listOf(s)
	}
	if group == "" {
		group = s.Key
	}
	return group
}
