package verify

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

// sample is a unit file to try on systemd.
type sample struct {
	name, text string
	// isChanged is set if chance has had a hand in its last value.
	isChanged bool
}

// family has values for some keys. They are tried as they stand, and changed at random.
type family struct {
	// keys are separated by spaces, and values by " ¦ ".
	keys, values string
	// pieces, separated by spaces, are what the changes insert. "_" stands for a space.
	pieces string
}

const (
	pathValues = `/a ¦ /a b ¦ a ¦ ./a ¦ ~ ¦ ~/a ¦ -/a ¦ -a ¦ -~ ¦ /a/../b ¦ /a/./b// ¦ /../a ¦ "/a" ¦ $HOME/a ¦ %t/a ¦ %h ¦ %i ¦ %i/a ¦ %n ¦ /%H ¦ %H/a ¦ /%F ¦ %f ¦ /%% ¦ /`
	pathPieces = `/ / . .. - ~ a %t %i %z % _`
	timeValues = `5 ¦ 5s ¦ 5 min ¦ 5 mins ¦ 1h30m ¦ 1.5h ¦ .5s ¦ 1.s ¦ 1.5.5 ¦ 1M ¦ 1y 2w ¦ 5S ¦ -1 ¦ +1 ¦ infinity ¦ never ¦ 1,5s ¦ 5ns ¦ 5µs ¦ 9999999y ¦ 00:05`
	timePieces = `0 1 . _ s m h sec min hr days w +`
)

var families = []family{
	{"ExecStart ExecStartPre", `/bin/true ¦ true ¦ ./run.sh ¦ -./run.sh ¦ bin/run ¦ ~/run ¦ /bin/ ¦ /bin/../bin/true ¦ /bin/date +%F ¦ /bin/date +%%F ¦ /bin/date +\%F ¦ ` +
		`-/bin/date +%F ¦ /bin/date +%m ¦ /bin/echo 100% ¦ /bin/echo a%20b ¦ /bin/echo "a ¦ /bin/echo it's ¦ -/bin/echo "a ¦ "/bin/echo a ¦ /bin/echo "a b"c ¦ /bin/echo \d \" ¦ ` +
		`"/bin/true" ¦ /bin/true ; /bin/true ¦ /bin/true ; ./a ¦ /bin/true ; -./a ¦ /bin/true \; ./a ¦ /bin/true ; ¦ @/bin/true ¦ @/bin/true a ¦ +!/bin/true ¦ !!/bin/true ¦ --/bin/true ¦ ` +
		`- /bin/true ¦ :-@/bin/true a ¦ $HOME/a ¦ ${A} ¦ A=b /bin/true ¦ %h/a ¦ %i ¦ /bin/tru\x65 ¦ ./a\sb ¦ /bin/true > /a 2>&1 ¦ . a`,
		`" ' \ _;_ _ - @ + ! : / . % %% %F %n a`},
	{"User Group SupplementaryGroups SocketUser", `app ¦ app:app ¦ a.b ¦ a@b.c ¦ a b ¦ 1000 ¦ 0 ¦ 007 ¦ -1 ¦ +1 ¦ 65535 ¦ 4294967295 ¦ 99999999999 ¦ 1a ¦ a/b ¦ . ¦ .. ¦ "a" ¦ $USER ¦ %i ¦ a%i ¦ %u ¦ %F ¦ ä ¦ a # b`,
		`: / . - 0 1 a _ %i`},
	{"WorkingDirectory RootDirectory RootImage PIDFile EnvironmentFile PathExists ListenFIFO ConditionPathExists ReadWritePaths StateDirectory RequiresMountsFor", pathValues, pathPieces},
	{"BindPaths", `/a ¦ /a:/b ¦ -/a:/b:rbind ¦ a:/b ¦ /a:b ¦ /a /b`, `/ a`},
	{"StandardOutput StandardInput", `null ¦ journal ¦ syslog ¦ jornal ¦ /a ¦ file:/a ¦ file:a ¦ append:a ¦ truncate:a ¦ append:%L/a ¦ fd:a ¦ file:/%F`, `/ a`},
	{"OnBootSec RestartSec TimeoutStopSec", timeValues, timePieces},
	{"OnCalendar", `daily ¦ Daily UTC ¦ weekly Europe/Berlin ¦ 12:00 Europe/Berln ¦ 12:00 CEST ¦ */5 * * * * ¦ @daily ¦ @1700000000 ¦ *:0/5 ¦ *:*/5 ¦ *:*:0/0.5 ¦ *:*:1.5..2 ¦ 24:00 ¦ 9:5 ¦ 9 ¦ 9am ¦ ` +
		`Mon..Fri 09:00 ¦ Mon-Fri ¦ Fri..Mon ¦ Sat,Sun, 1:1 ¦ Mon, Fri ¦ Mon Fri ¦ Tues ¦ monday *-12-* 17:00 ¦ *-*-* ¦ *-*-01 03:30:00 ¦ *-02~03 ¦ Mon *-05~07/1 ¦ *-*~29 ¦ 12-25 ¦ 25-12 ¦ ` +
		`2030-01-01 ¦ 30-01-01 ¦ 1969-01-01 ¦ 2200-1-1 ¦ *-1/2-1,3 8..17/2:0,30 ¦ 0/24:00 ¦ 0..24/5:00 ¦ 5..5:00 ¦ 22..2:00 ¦ *-*-* *:*:* ¦ "daily" ¦ every day ¦ 2030-01-01T00:00 ¦ *`,
		`* - ~ : : , .. / _ 0 1 2 5 30 . Mon Sun`},
	{"ListenStream ListenSequentialPacket", `80 ¦ :8080 ¦ *:80 ¦ 0 ¦ 65536 ¦ 0x50 ¦ 127.0.0.1:80 ¦ 127.0.0.1 ¦ 1.2.3:80 ¦ 1.2.3.256:80 ¦ localhost:80 ¦ %H:80 ¦ [fe80::1]:80%lo ¦ /run/%H ¦ [::]:80 ¦ [::1] ¦ ::1:80 ¦ [::ffff:1.2.3.4]:80 ¦ ` +
		`[fe80::1]:80%%lo ¦ /run/a ¦ %t/a ¦ run/a ¦ @a ¦ 80/tcp ¦ 80 81 ¦ http ¦ tcp://1.2.3.4:80 ¦ vsock:2:80 ¦ /` + strings.Repeat("a", 106) + ` ¦ /` + strings.Repeat("a", 107), `: . [ ] 0 1 9 a`},
	{"MemoryMax LimitMEMLOCK", `2G ¦ 2GB ¦ 2g ¦ 2Gi ¦ 2 G ¦ 1.5G ¦ 1G 512M ¦ 1024 ¦ 512B ¦ 50% ¦ 150% ¦ infinity ¦ unlimited ¦ max ¦ -1 ¦ 1M:2M`, `1 . K B _`},
	{"CPUQuota TasksMax CPUWeight Nice OOMScoreAdjust LimitNOFILE StartLimitBurst UMask", `5 ¦ 50% ¦ 200% ¦ 0.5 ¦ 12.5% ¦ 0022 ¦ 0999 ¦ -5 ¦ 20 ¦ 64k ¦ 20000 ¦ 1024:4096 ¦ infinity`, `1 5`},
	{"DynamicUser RemainAfterExit PrivateTmp ProtectSystem ProtectHome Persistent", `yes ¦ True ¦ off ¦ 2 ¦ enabled ¦ "yes" ¦ yes # a ¦ strict ¦ read-only`, `a`},
	{"Type Restart KillMode KillSignal", `simple ¦ oneshot ¦ dbus ¦ Simple ¦ always ¦ on-failure ¦ yes ¦ mixed ¦ SIGINT ¦ INT ¦ 9 ¦ sigint`, `a`},
	{"Environment", `A=b ¦ A=b c ¦ "A=b c" D= ¦ A="b ¦ A ¦ 1A=b ¦ A-B=c ¦ A=%F ¦ A=%%F ¦ A=a%20b ¦ export A=b`, `= _ "`},
	{"After", `a.service ¦ a ¦ a.service b.target ¦ a.service,b.service ¦ a.servce ¦ a@%n.service`, `a`},
	{"BusName Slice Description", `%N.b ¦ a ¦ %N.1 ¦ %N.slice ¦ 50%F ¦ 50%`, `_`},
}

// wholeUnits are about settings that must fit together, or with the name.
var wholeUnits = map[string][]string{
	".service": {
		"Type=dbus\nExecStart=/bin/true", "Type=dbus\nBusName=a.NAME\nExecStart=/bin/true", "Type=dbus\nExecStart=/bin/true\nBusName=a",
		"User=root", "ExecStop=/bin/true", "ExecStop=/bin/true\nRemainAfterExit=yes", "Type=simple\nExecStop=/bin/true\nRemainAfterExit=yes",
		"[Unit]\nSuccessAction=reboot", "[Unit]\nSuccessAction=none", "ExecStart=/bin/true\nExecStart=/bin/true", "ExecStart=/bin/true\nExecStart=-./a",
		"ExecStart=/bin/true\nExecStart=\nExecStart=/bin/true", "ExecStart=./a\nExecStart=\nExecStart=/bin/true",
		"ExecStart=/bin/true\nExecStart=/bin/true\nType=oneshot\nType=bad", "ExecStart=/bin/true\nType=oneshot\nRestart=always",
		"ExecStart=/bin/true\nType=oneshot\nRestart=on-failure", "ExecStart=/bin/true\nPAMName=login\nKillMode=process", "ExecStart=/bin/true\nPAMName=login\nKillMode=mixed",
	},
	"@a.service":   {"ExecStart=/bin/true\nUser=%i", "ExecStart=/bin/true\nWorkingDirectory=%i", "ExecStart=/bin/true\nWorkingDirectory=%f"},
	"@007.service": {"ExecStart=/bin/true\nUser=%i"},
	"@a-b.service": {"ExecStart=/bin/true\nUser=%I", "ExecStart=/bin/true\nWorkingDirectory=/%I"},
	"@-a.service":  {"ExecStart=/bin/true\nWorkingDirectory=%I"},
	"@daily.timer": {"OnCalendar=%i", "OnBootSec=%i"},
	"@80.socket":   {"ListenStream=%i", "ListenStream=:%i"},
	".timer":       {"OnBootSec=1\nOnCalendar=", "OnBootSec=1\nOnCalendar=bad", "OnClockChange=yes"},
	".socket":      {"Backlog=1", "ListenStream=80\nListenStream=:81", "Accept=yes\nListenStream=80", "Accept=yes\nListenDatagram=80", "Accept=yes\nListenStream=80\nService=a.service"},
	".path":        {"MakeDirectory=yes"},
	".mount":       {"What=/dev/a", "What=/dev/a\nWhere=/mnt/data", "What=/dev/a\nWhere=/NAME", "What=/dev/a\nWhere=//NAME/./", "What=/dev/a\nWhere=/%N", "What=/dev/a\nWhere=NAME", "Where=/NAME"},
	"-a.mount":     {"What=/dev/a\nWhere=/NAME/a", "What=/dev/a\nWhere=/NAME-a"},
	`\x2da.mount`:  {"What=/dev/a\nWhere=/NAME/a", "What=/dev/a\nWhere=/NAME-a"},
	`\x20a.mount`:  {"What=/dev/a\nWhere=/NAME a"},
	"-.a_.mount":   {"What=/dev/a\nWhere=/NAME/.a_"},
	"--a.mount":    {"What=/dev/a"},
	".automount":   {"Where=/NAME", "Where=/mnt/data"},
	".swap":        {"What=/NAME", "What=/swapfile"},
	"-a.slice":     {"MemoryMax=1G"},
	"--a.slice":    {"MemoryMax=1G"},
}

// generate returns the samples, with some changed values for each family.
func generate(seed uint64, changed int) []sample {
	random := rand.New(rand.NewPCG(seed, 0))
	var samples []sample
	add := func(ending, text string) {
		prefix := fmt.Sprint("u", len(samples))
		text = "[" + unitfile.KindOf(ending).Section() + "]\n" + strings.ReplaceAll(text, "NAME", prefix) + "\n"
		samples = append(samples, sample{name: prefix + ending, text: text})
	}
	for _, ending := range strs.SortedKeys(wholeUnits) {
		for _, text := range wholeUnits[ending] {
			add(ending, text)
		}
	}
	for _, f := range families {
		keys, values := strings.Fields(f.keys), strings.Split(f.values, " ¦ ")
		for _, key := range keys {
			for _, value := range values {
				add(unitWith(key, value))
			}
		}
		for range changed {
			value := change(random, pick(random, values), strings.Fields(f.pieces))
			if value != "" && unitfile.CheckValue(value) == nil {
				add(unitWith(pick(random, keys), value))
				samples[len(samples)-1].isChanged = true
			}
		}
	}
	// Each specifier is tried, and each key that has a check gets a value that suits almost none.
	for _, letter := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ019-." {
		add(unitWith("ExecStartPre", "/bin/true %"+string(letter)))
	}
	for _, key := range strs.SortedKeys(settings()) {
		add(unitWith(strings.TrimPrefix(key, "Service."), "%z"))
	}
	return samples
}

// unitWith returns a unit that lacks nothing but what the key may give it.
func unitWith(key, value string) (ending, text string) {
	line := key + "=" + value
	list := unitfile.ListOf(unitfile.Setting{Section: unitfile.SectionOf(key), Key: key})
	for _, base := range []struct{ ending, list, line string }{
		{".service", "ExecStart", "ExecStart=/bin/true"}, {".timer", "On", "OnBootSec=1"}, {".socket", "Listen", "ListenStream=80"},
		{".path", "Path", "PathExists=/a"}, {".mount", "", "What=/dev/a"}, {".automount", "", "Where=/NAME"},
	} {
		switch {
		case !unitfile.IsDirective(unitfile.KindOf(base.ending).Section(), key):
		case list != "" && list == base.list:
			return base.ending, line
		default:
			return base.ending, base.line + "\n" + line
		}
	}
	return ".service", "ExecStart=/bin/true\n[Unit]\n" + line
}

func pick(random *rand.Rand, list []string) string { return list[random.IntN(len(list))] }

// change inserts, removes or replaces something, once or twice.
func change(random *rand.Rand, value string, pieces []string) string {
	for range 1 + random.IntN(2) {
		letters := []rune(value)
		at := random.IntN(len(letters) + 1)
		end, piece := min(at+random.IntN(2), len(letters)), ""
		if end == at || random.IntN(2) == 0 {
			piece = strings.ReplaceAll(pick(random, pieces), "_", " ")
		}
		value = string(letters[:at]) + piece + string(letters[end:])
	}
	return unitfile.Trim(value)
}
