package testenv

import (
	"fmt"
	"path/filepath"
)

// releaseProgram is the name of [Env.Release]'s stewardd in programsDir.
const releaseProgram = "stewardd-release"

// releaseFile returns the path of a file that scripts/setup built from [Env.Release].
func (e *Env) releaseFile(name string) string {
	e.t.Helper()
	path := filepath.Join(e.checkout(), "bin", "releases", e.Release, name)
	if !exists(path) {
		Unavailable(e.t, fmt.Sprintf("release %s is not built; `scripts/setup test` builds it from the history, "+
			"which a shallow clone must first get with `git fetch --unshallow`", e.Release))
	}
	return path
}

// OnRelease reports whether the host's installed stewardd is [Env.Release].
func (h *Host) OnRelease() bool {
	return h.env.Release != "" && !h.upgraded.Load()
}

// InstallUpgrade replaces [Env.Release]'s binary and unit with the current
// build's, as a package manager does. It restarts nothing, so the release runs
// on until [Host.RestartSteward] or a reboot.
func (h *Host) InstallUpgrade() {
	h.env.t.Helper()
	h.installBinary()
	h.upgraded.Store(true)
	h.Must("install", programsDir+"stewardd", stewardPath)
	h.installUnit()
	h.Must("systemctl", "daemon-reload")
}
