package verify

import (
	"cmp"
	"path"
	"strings"

	sdunit "github.com/coreos/go-systemd/v22/unit"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

const addOrIgnore = "add it, or list the file under ignore in steward.yaml"

var loadingKeys = strs.Set(`ExecStart ExecStop Type BusName Restart RemainAfterExit SuccessAction PAMName KillMode
	OnClockChange OnTimezoneChange What Where`)

// BearsOnLoading reports whether an entry can decide if a unit as a whole is loaded.
func BearsOnLoading(e unitfile.Entry) bool {
	list := unitfile.ListOf(e.Setting)
	return loadingKeys[e.Key] || list == "On" || list == "Listen" || list == "Path"
}

// checkWhole reports the causes for which systemd refuses a unit once it has read all of it.
func (u *unit) checkWhole() {
	switch u.name.Kind {
	case unitfile.Service:
		u.checkService()
	case unitfile.Socket:
		u.checkSocket()
	case unitfile.Timer:
		if !u.taken.IsTrue("Timer", "OnClockChange") && !u.taken.IsTrue("Timer", "OnTimezoneChange") {
			u.require("On", "OnCalendar= or another time in [Timer]")
		}
	case unitfile.Path:
		u.require("Path", "PathExists= or another path in [Path]")
	case unitfile.Mount:
		u.checkNamedAfter("Where")
		if u.last("What").Value == "" && u.name.Prefix != "-" {
			u.rejectWithout("What", diag.Position{}, addOrIgnore, "a unit without What= in [Mount]")
		}
	case unitfile.Automount:
		u.checkNamedAfter("Where")
	case unitfile.Swap:
		u.checkNamedAfter("What")
	case unitfile.Slice:
		if u.name.Templated || hasEmptyLevel(u.name.Prefix) {
			u.reject(diag.Position{}, `rename it; each "-" separates a slice from its parent, as in team-web.slice`, "the name of this slice")
		}
	}
}

// last returns the assignment that counts of a key in the kind's own section.
func (u *unit) last(key string) unitfile.Entry { return u.taken.Last(u.name.Kind.Section(), key) }

func (u *unit) list(list string) unitfile.Entries { return u.taken.List(u.name.Kind.Section(), list) }

func (u *unit) require(list, what string) {
	if len(u.list(list)) == 0 {
		u.rejectWithout(list, diag.Position{}, addOrIgnore, "a unit without "+what)
	}
}

func (u *unit) checkService() {
	starts, kind := u.list("ExecStart"), u.last("Type")
	isOneshot := kind.Value == "oneshot" || kind.Value == "" && len(starts) == 0 && u.last("BusName").Value == ""
	if len(starts) == 0 {
		u.checkNeedsNoStart(isOneshot)
	} else if second, has := u.secondCommand(starts); has && !isOneshot {
		hint := "to replace the first, put an empty ExecStart= before this one"
		if second == starts[0].Position {
			hint = "use Type=oneshot, or move the first command to ExecStartPre="
		}
		u.reject(second, hint, "a second ExecStart= without Type=oneshot")
	}
	if restart := u.last("Restart"); kind.Value == "oneshot" && (restart.Value == "always" || restart.Value == "on-success") {
		u.reject(restart.Position, "use Restart=on-failure, or a timer", "Restart=%s with Type=oneshot", restart.Value)
	}
	if kind.Value == "dbus" && u.last("BusName").Value == "" {
		u.rejectWithout("BusName", kind.Position, "add the name that the service takes on the bus, or use another Type=", "Type=dbus without BusName=")
	}
	if mode := u.last("KillMode"); u.last("PAMName").Value != "" && (mode.Value == "process" || mode.Value == "none") {
		u.reject(mode.Position, "use KillMode=control-group or KillMode=mixed", "KillMode=%s with PAMName=", mode.Value)
	}
}

// checkNeedsNoStart reports a service with no ExecStart=, unless it is of a sort that may have none.
func (u *unit) checkNeedsNoStart(isOneshot bool) {
	action := cmp.Or(u.taken.Last("Unit", "SuccessAction").Value, "none")
	onlyStops := len(u.list("ExecStop")) > 0 && u.taken.IsTrue("Service", "RemainAfterExit")
	if isOneshot && (action != "none" || onlyStops) {
		return
	}
	hint := addOrIgnore
	if len(u.list("ExecStop")) > 0 {
		hint = "add it; a service with only ExecStop= needs Type=oneshot and RemainAfterExit=yes"
	}
	u.rejectWithout("ExecStart", diag.Position{}, hint, "a unit without ExecStart= in [Service]")
}

// secondCommand returns the line that has the second of all the commands in some lines.
func (u *unit) secondCommand(lines unitfile.Entries) (at diag.Position, has bool) {
	if strings.Contains(lines[0].Value, ";") {
		// systemd leaves out a later command that it cannot read.
		commands, closed := unitfile.ParseCommands(lines[0].Value)
		if len(commands) > 1 && checkCommand(u.name, commands[1], closed || len(commands) > 2) == nil {
			return lines[0].Position, true
		}
	}
	if len(lines) > 1 {
		return lines[1].Position, true
	}
	return diag.Position{}, false
}

func (u *unit) checkSocket() {
	u.require("Listen", "ListenStream= or another address in [Socket]")
	if !u.taken.IsTrue("Socket", "Accept") {
		return
	}
	for _, e := range u.list("Listen") {
		if e.Key != "ListenStream" && e.Key != "ListenSequentialPacket" {
			u.reject(e.Position, "remove Accept=, which is for connections", "%s= with Accept=yes", e.Key)
		}
	}
	if e := u.last("Service"); strings.HasSuffix(e.Value, ".service") {
		u.reject(e.Position, "remove it, and name the service "+u.name.ConnectionTemplate(), "Service= with Accept=yes")
	}
}

// apiMounts are among the file systems that systemd mounts by itself, and lets no unit manage.
var apiMounts = strs.Set("proc sys dev run dev-shm dev-pts sys-fs-cgroup")

// checkNamedAfter reports a unit whose name is not the escaped path that key gives. Without the key, the name
// gives the path.
func (u *unit) checkNamedAfter(key string) {
	e := u.last(key)
	where, exact := expand(u.name, e.Value, "")
	if exact && path.IsAbs(where) {
		if want := sdunit.UnitNamePathEscape(path.Clean(where)) + string(u.name.Kind); want != u.name.String() {
			u.reject(e.Position, "rename the file to "+want, "%s=%s, since the unit is not named after that path", key, e.Value)
			return
		}
	}
	switch {
	case u.name.Templated || hasEmptyLevel(u.name.Prefix):
		u.reject(diag.Position{}, "name it after its path, as `systemd-escape --path` prints it", "the name of this %s unit, which stands for no path", u.name.Kind)
	case u.name.Kind == unitfile.Mount && apiMounts[u.name.Prefix], u.name.Kind == unitfile.Automount && u.name.Prefix == "-":
		u.reject(e.Position, "remove it", "a %s unit for a file system that it mounts itself", u.name.Kind)
	}
}

// hasEmptyLevel reports whether a name that is a path, with "-" for "/", has nothing between two separators.
func hasEmptyLevel(prefix string) bool {
	return prefix != "-" && strings.Contains("-"+prefix+"-", "--")
}
