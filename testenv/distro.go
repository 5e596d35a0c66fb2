package testenv

import (
	"fmt"
	"os"
	"path/filepath"
)

// Distro is a distribution that hosts can boot, from a tree that scripts/distros makes. Programs that are
// built on the machine run there only if they are linked statically, which rules out the race detector.
type Distro string

// The distributions.
const (
	// Native is the machine's own root, and needs no tree.
	Native Distro = ""
	// Bullseye is Debian 11, with systemd 247.
	Bullseye Distro = "bullseye"
	// Trixie is Debian 13, with systemd 257.
	Trixie Distro = "trixie"
)

// DefaultDistro is what hosts boot unless [Env.Distros] names them. TESTENV_DISTRO sets it.
func DefaultDistro() Distro { return Distro(os.Getenv("TESTENV_DISTRO")) }

// rootOf returns the machine's directory that a host has a copy-on-write view of.
func (e *Env) rootOf(host string) string {
	e.t.Helper()
	distro, chosen := e.Distros[host]
	if !chosen {
		distro = DefaultDistro()
	}
	if distro == Native {
		return "/"
	}
	tree, err := filepath.EvalSymlinks(filepath.Join(e.checkout(), "bin", "distros", string(distro)))
	if err != nil {
		Unavailable(e.t, fmt.Sprintf("there is no tree of %q, which scripts/distros makes", distro))
	}
	return tree
}
