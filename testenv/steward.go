package testenv

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	// StewardUnit is the unit that runs stewardd.
	StewardUnit = "stewardd.service"

	stewardPath     = "/usr/bin/stewardd"
	stewardUnitPath = "/etc/systemd/system/" + StewardUnit

	// raceOptions collect race reports in one place. base.txtar sets the same for units.
	raceOptions = "GORACE=log_path=/var/log/race/report atexit_sleep_ms=0"
)

// built is this process's stewardd. It is kept open, so that it outlives the
// environment that built it without leaving a file behind.
var built struct {
	once sync.Once
	file *os.File
	err  error
}

// stewardBinary returns the path of stewardd, building it on first use.
func (e *Env) stewardBinary() string {
	e.t.Helper()
	checkout := e.checkout()
	built.once.Do(func() {
		path := os.Getenv("STEWARD_TEST_BINARY")
		if path == "" {
			path = e.path("stewardd")
			built.err = buildSteward(checkout, path)
		}
		if built.err == nil {
			built.file, built.err = os.Open(path)
		}
	})
	e.check(built.err)
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), built.file.Fd())
}

func buildSteward(checkout, path string) error {
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	cmd := exec.Command("go", "build", fmt.Sprint("-race=", race), "-buildvcs=false", "-o", path, "./cmd/stewardd")
	cmd.Dir = checkout
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build stewardd: %w\n%s", err, out)
	}
	return nil
}

// installBinary gives the host /usr/bin/stewardd.
func (h *Host) installBinary() {
	e := h.env
	e.t.Helper()
	e.stewardAdded.Do(func() {
		e.addProgram("stewardd", e.stewardBinary())
		if e.Release != "" {
			e.addProgram(releaseProgram, e.releaseFile("stewardd"))
		}
	})
	h.stewardLinked.Do(func() {
		switch {
		case h.OnRelease():
			// A link would not do: stewardd writes its own real path into the
			// guard's unit, and an upgrade leaves that path as it is.
			h.Must("install", programsDir+releaseProgram, stewardPath)
		case e.OwnBinaries:
			h.Must("install", programsDir+"stewardd", stewardPath)
		default:
			h.Must("ln", "-sf", programsDir+"stewardd", stewardPath)
		}
	})
}

// installUnit gives the host the stewardd.service that is packaged with its binary.
func (h *Host) installUnit() {
	e := h.env
	e.t.Helper()
	source := filepath.Join(e.checkout(), "packaging", StewardUnit)
	if h.OnRelease() {
		source = e.releaseFile(StewardUnit)
	}
	unit, err := os.ReadFile(source)
	e.check(err)
	h.WriteFile(stewardUnitPath, string(unit), 0o644)
}

// InstallSteward installs and enables packaging/stewardd.service, with flags
// after `stewardd run` in place of any earlier ones. It starts nothing.
func (h *Host) InstallSteward(flags ...string) {
	h.env.t.Helper()
	h.installBinary()
	h.installUnit()
	line := stewardPath + " run"
	for _, flag := range flags {
		line += " " + strings.NewReplacer("%", "%%", "$", "$$").Replace(strconv.Quote(flag))
	}
	h.WriteFile(stewardUnitPath+".d/flags.conf", "[Service]\nExecStart=\nExecStart="+line+"\n", 0o644)
	h.Must("systemctl", "enable", StewardUnit)
}

// StartSteward is [Host.InstallSteward] and then [Host.RestartSteward].
// Without flags, it keeps those of an earlier call.
func (h *Host) StartSteward(flags ...string) {
	h.env.t.Helper()
	if len(flags) > 0 || h.Unit(StewardUnit).Load != "loaded" {
		h.InstallSteward(flags...)
	}
	h.RestartSteward()
}

// RestartSteward stops stewardd if it runs, starts it, and waits until it is ready.
func (h *Host) RestartSteward() {
	h.env.t.Helper()
	h.Must("systemctl", "restart", StewardUnit)
}

// StopSteward stops stewardd cleanly, until it is started or the host reboots.
func (h *Host) StopSteward() {
	h.env.t.Helper()
	h.Must("systemctl", "stop", StewardUnit)
}

// Steward runs the CLI in the host, as [Host.Run] does.
func (h *Host) Steward(args ...string) (string, error) {
	h.env.t.Helper()
	h.installBinary()
	return h.Run(append([]string{"stewardd"}, args...)...)
}

// MustSteward is [Host.Steward] for a command that has to succeed.
func (h *Host) MustSteward(args ...string) string {
	h.env.t.Helper()
	h.installBinary()
	return h.Must(append([]string{"stewardd"}, args...)...)
}

// API is a client of stewardd's default socket, for URLs like http://steward/v1/sync.
func (h *Host) API() *http.Client {
	return h.HTTPClient("/run/steward/api.sock")
}

// reportRaces fails the test if the race detector caught any process in the host.
func (h *Host) reportRaces() {
	reports, _ := filepath.Glob(h.env.path("hosts", h.Name, "var/log/race/report.*"))
	for _, path := range reports {
		report, _ := os.ReadFile(path)
		h.env.t.Errorf("data race on %s:\n%s", h.Name, report)
	}
}

func (h *Host) logStewardJournal() {
	if out, _ := h.journal(StewardUnit, "--output=short-precise", "--no-hostname", "--lines=200"); out != "" {
		h.env.t.Logf("the end of stewardd's journal on %s:\n%s", h.Name, out)
	}
}
