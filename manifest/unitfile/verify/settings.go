package verify

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

// check says what is wrong with a value that is not empty, in the unit of the given name.
type check func(name unitfile.Name, value string) *fault

// row gives the check of some keys. A key that differs between sections is written as Section.Key.
type row struct {
	keys  string
	check check
}

// wholeValues lists the keys whose value is one thing.
func wholeValues() []row {
	const (
		outputs = "inherit null tty journal journal+console kmsg kmsg+console socket fd syslog syslog+console"
		actions = `none reboot reboot-force reboot-immediate poweroff poweroff-force poweroff-immediate exit exit-force
			soft-reboot soft-reboot-force kexec kexec-force halt halt-force halt-immediate`
	)
	return []row{
		{"ExecCondition ExecStartPre ExecStart ExecStartPost ExecReload ExecStopPre ExecStop ExecStopPost", checkCommandLine},
		{"User Group SocketUser SocketGroup", fatal(guessed(checkAccount))},
		{"SupplementaryGroups", fatal(checkGroups)},
		{"BusName", expanded(checkBusName)},
		{"Slice", guessed(checkSliceName)},
		{"Description SyslogIdentifier LoadCredential SetCredential What Options", expanded(func(string) *fault { return nil })},

		{"WorkingDirectory", checkWorkingDirectory},
		{"RootDirectory RootImage", fatal(guessed(checkRoot))},
		{"PIDFile", guessed(checkPIDFile)},
		{"EnvironmentFile", optionalPath},
		{`Where TTYPath NetworkNamespacePath PathExists PathExistsGlob PathChanged PathModified DirectoryNotEmpty
			ListenFIFO ListenSpecial ListenMessageQueue ListenUSBFunction`, absolutePath},
		{`ConditionPathExists ConditionPathExistsGlob ConditionPathIsDirectory ConditionPathIsSymbolicLink
			ConditionPathIsMountPoint ConditionPathIsReadWrite ConditionDirectoryNotEmpty ConditionFileNotEmpty
			ConditionFileIsExecutable AssertPathExists AssertPathExistsGlob AssertPathIsDirectory AssertPathIsSymbolicLink
			AssertPathIsMountPoint AssertPathIsReadWrite AssertDirectoryNotEmpty AssertFileNotEmpty AssertFileIsExecutable`, checkConditionPath},
		{"StandardOutput StandardError", stream(outputs, "append", "file", "truncate")},
		{"StandardInput", stream("null tty tty-force tty-fail data socket fd file", "file")},

		{"ListenStream ListenDatagram", listening(checkListenAddress)},
		{"ListenSequentialPacket", listening(checkPacketAddress)},

		{"OnCalendar", expanded(checkCalendar)},
		{"OnActiveSec OnBootSec OnStartupSec OnUnitActiveSec OnUnitInactiveSec", expanded(checkTimeSpan)},
		{`AccuracySec RandomizedDelaySec RandomizedOffsetSec RestartSec RestartMaxDelaySec TimeoutSec TimeoutStartSec
			TimeoutStopSec TimeoutAbortSec TimeoutCleanSec TimeoutIdleSec RuntimeMaxSec RuntimeRandomizedExtraSec WatchdogSec
			JobTimeoutSec JobRunningTimeoutSec StartLimitIntervalSec StartLimitInterval KeepAliveTimeSec KeepAliveIntervalSec
			DeferAcceptSec TriggerLimitIntervalSec PollLimitIntervalSec LogRateLimitIntervalSec CPUQuotaPeriodSec`, plain(checkTimeSpan)},

		{`MemoryMin MemoryLow MemoryHigh MemoryMax MemorySwapMax MemoryZSwapMax MemoryLimit DefaultMemoryMin DefaultMemoryLow
			StartupMemoryLow StartupMemoryHigh StartupMemoryMax StartupMemorySwapMax`, plain(checkMemory)},
		{"ReceiveBuffer SendBuffer PipeSize", plain(checkSize)},
		{"TasksMax", plain(checkTasks)},
		{"CPUQuota", plain(checkCPUQuota)},
		{"CPUWeight StartupCPUWeight", orOneOf("idle", integer(1, 10000))},
		{"IOWeight StartupIOWeight", plain(integer(1, 10000))},
		{"Nice", plain(integer(-20, 19))},
		{"OOMScoreAdjust", plain(integer(-1000, 1000))},
		{"IOSchedulingPriority", plain(integer(0, 7))},
		{"StartLimitBurst Backlog MaxConnections MaxConnectionsPerSource TriggerLimitBurst RestartSteps FileDescriptorStoreMax", plain(checkCount)},
		{"LimitNOFILE LimitNPROC LimitLOCKS LimitSIGPENDING LimitRTPRIO", plain(resourceLimit(checkCount))},
		{"LimitFSIZE LimitDATA LimitSTACK LimitCORE LimitRSS LimitAS LimitMEMLOCK LimitMSGQUEUE", plain(resourceLimit(checkSize))},
		{"LimitCPU LimitRTTIME", plain(resourceLimit(checkTimeSpan))},
		{`UMask DirectoryMode SocketMode RuntimeDirectoryMode StateDirectoryMode CacheDirectoryMode LogsDirectoryMode
			ConfigurationDirectoryMode`, plain(checkMode)},
		{"KillSignal RestartKillSignal FinalKillSignal WatchdogSignal ReloadSignal", plain(checkSignal)},

		{"DynamicUser", fatal(plain(checkBoolean))},
		{`DefaultDependencies StopWhenUnneeded RefuseManualStart RefuseManualStop AllowIsolate IgnoreOnIsolate RemainAfterExit
			GuessMainPID NonBlocking PermissionsStartOnly RootDirectoryStartOnly NoNewPrivileges PrivateDevices PrivateNetwork
			PrivateMounts PrivateIPC ProtectClock ProtectKernelLogs ProtectKernelModules ProtectKernelTunables LockPersonality
			MemoryDenyWriteExecute RestrictRealtime RestrictSUIDSGID RemoveIPC IgnoreSIGPIPE SendSIGKILL SendSIGHUP
			MemoryAccounting IOAccounting TasksAccounting IPAccounting Accept KeepAlive NoDelay ReusePort FreeBind RemoveOnStop
			PassCredentials Persistent WakeSystem RemainAfterElapse FixedRandomDelay OnClockChange OnTimezoneChange MakeDirectory
			LazyUnmount ForceUnmount SloppyOptions ReadWriteOnly`, plain(checkBoolean)},
		{"PrivateTmp", orOneOf("disconnected connected", checkBoolean)},
		{"PrivateUsers", orOneOf("self identity full", checkBoolean)},
		{"ProtectControlGroups", orOneOf("private strict", checkBoolean)},
		{"ProtectSystem", orOneOf("strict full", checkBoolean)},
		{"ProtectHome", orOneOf("read-only tmpfs", checkBoolean)},
		{"RuntimeDirectoryPreserve", orOneOf("restart", checkBoolean)},
		{"BindIPv6Only", orOneOf("default both ipv6-only", checkBoolean)},
		{"Service.Type", oneOf("simple exec forking oneshot dbus notify notify-reload idle")},
		{"Restart", oneOf("no always on-success on-failure on-abnormal on-abort on-watchdog")},
		{"KillMode", oneOf("control-group mixed process none")},
		{"NotifyAccess", oneOf("none main exec all")},
		{"OOMPolicy", oneOf("continue stop kill")},
		{"ExitType", oneOf("main cgroup")},
		{"ProtectProc", oneOf("default noaccess invisible ptraceable")},
		{"CollectMode", oneOf("inactive inactive-or-failed")},
		{"SuccessAction FailureAction StartLimitAction JobTimeoutAction", oneOf(actions)},
	}
}

// wordLists lists the keys whose value is a list of words. Their checks are of one word.
func wordLists() []row {
	return []row{
		{"Environment", guessed(checkVariable)},
		{"RuntimeDirectory StateDirectory CacheDirectory LogsDirectory ConfigurationDirectory", guessed(checkManagedDirectory)},
		{`ReadWritePaths ReadOnlyPaths InaccessiblePaths ExecPaths NoExecPaths ReadWriteDirectories ReadOnlyDirectories
			InaccessibleDirectories`, checkSandboxPath},
		{"BindPaths BindReadOnlyPaths", checkBindPath},
		{"RequiresMountsFor WantsMountsFor Symlinks", absolutePath},
		{`Requires Requisite BindsTo After Before Wants Upholds Conflicts PartOf OnFailure OnSuccess PropagatesReloadTo
			ReloadPropagatedFrom PropagatesStopTo StopPropagatedFrom JoinsNamespaceOf`, expanded(checkUnitName)},
	}
}

// setting is how one key is checked.
type setting struct {
	check      check
	takesWords bool
}

var settings = sync.OnceValue(func() map[string]setting {
	byKey := map[string]setting{}
	for _, r := range wholeValues() {
		for key := range strings.FieldsSeq(r.keys) {
			byKey[key] = setting{check: r.check}
		}
	}
	for _, r := range wordLists() {
		for key := range strings.FieldsSeq(r.keys) {
			byKey[key] = setting{check: eachWord(r.check), takesWords: true}
		}
	}
	return byKey
})

// checkOf returns the check of a key, or nil. A key that systemd does not know in its section has none.
func checkOf(section, key string) check {
	s, found := settings()[key]
	if !found {
		s = settings()[section+"."+key]
	}
	if s.check == nil || !unitfile.IsDirective(section, key) {
		return nil
	}
	return s.check
}

func takesWords(key string) bool { return settings()[key].takesWords }

// plain makes the check of a value in which systemd expands no specifiers.
func plain(checkText func(string) *fault) check {
	return func(_ unitfile.Name, value string) *fault { return checkText(value) }
}

// fatal makes the check of a key whose invalid values systemd refuses.
func fatal(c check) check {
	return func(name unitfile.Name, value string) *fault { return c(name, value).fatal() }
}

func oneOf(words string) check {
	choices := strings.Fields(words)
	return func(_ unitfile.Name, value string) *fault {
		if slices.Contains(choices, value) {
			return nil
		}
		return invalid(diag.DidYouMean(value, choices, diag.OneOf(choices)), "it knows no such value")
	}
}

// orOneOf makes the check of a value that may also be one of some words.
func orOneOf(words string, checkText func(string) *fault) check {
	choices := strings.Fields(words)
	return func(_ unitfile.Name, value string) *fault {
		f := checkText(value)
		if f == nil || slices.Contains(choices, value) {
			return nil
		}
		return invalid(diag.DidYouMean(value, choices, f.hint), "%s, nor %s", f.why, strings.Join(choices, " or "))
	}
}

// eachWord makes the check of a list from that of one word. It reports the first word that is at fault.
func eachWord(checkWord check) check {
	return func(name unitfile.Name, value string) *fault {
		words, closed := unitfile.Words(value)
		if !closed {
			return invalid("close it", "a quote is not closed")
		}
		for _, word := range words {
			word = unitfile.Unquote(word)
			if f := checkWord(name, word); f != nil {
				return &fault{f.effect, fmt.Sprintf("%q: %s", word, f.why), f.hint}
			}
		}
		return nil
	}
}
