package fence

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"steward/manifest"
	"steward/manifest/unitfile"
)

// Unit is the guard's name.
const Unit = "steward-guard.service"

// unitText is the guard's unit file.
//
// Restart=no matters: a restart would propagate to the bound units. The watchdog ends a guard that
// hangs; the guard itself sets its period to the time left. Default dependencies would order it
// after sockets.target, in a cycle with any fenced socket. systemd connects a command's output to the
// journal before it runs the command, and waits for as long as journald does not answer; so there is
// no output, and the guard logs through a [Journal].
const unitText = `[Unit]
Description=Stops steward's fenced units when this machine loses etcd
DefaultDependencies=no
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart=%[1]s guard
ExecStopPost=%[1]s guard --reap
Restart=no
StandardOutput=null
StandardError=null
WatchdogSec=10
WatchdogSignal=SIGKILL
TimeoutStopSec=infinity
OOMScoreAdjust=-1000
Nice=-10
Environment=GOMAXPROCS=1
`

// Content is the guard as the executor installs it, given the path of stewardd.
func Content(stewardd string) *manifest.Content {
	escaped := strings.NewReplacer("%", "%%", "$", "$$").Replace(stewardd)
	text := fmt.Appendf(nil, unitText, strconv.Quote(escaped))
	return &manifest.Content{
		Name:  Unit,
		Hash:  fmt.Sprintf("%x", sha256.Sum256(text)),
		Start: true,
		// The version never changes, since a restart of the guard would restart every fenced unit.
		Version: "guard",
		Files:   []manifest.File{{Path: Unit, Data: text}},
	}
}

var bindsToGuard = unitfile.Setting{Section: "Unit", Key: "BindsTo", Value: Unit}

// Binding is what a fenced unit's drop-in gains.
func Binding() []unitfile.Setting {
	return []unitfile.Setting{bindsToGuard, {Section: "Unit", Key: "After", Value: Unit}}
}
