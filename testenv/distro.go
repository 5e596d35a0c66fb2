package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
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
	// Trixie is Debian 13, with systemd 257 and Podman 5.4.
	Trixie Distro = "trixie"
)

// DefaultDistro is what hosts boot unless [Env.Distros] names them. TESTENV_DISTRO sets it.
func DefaultDistro() Distro { return Distro(os.Getenv("TESTENV_DISTRO")) }

// NeedPodman skips a test unless hosts boot [Trixie], as they do in `make test-distros`. That runs
// every test whose name begins with TestPodman, so this fails a test with another name, which would never run.
func NeedPodman(t *testing.T) {
	t.Helper()
	if !strings.HasPrefix(t.Name(), "TestPodman") {
		t.Fatal("testenv: the name of a test that needs Podman must begin with TestPodman")
	}
	if DefaultDistro() != Trixie {
		t.Skip("`make test-distros` runs this on Debian 13, which has Podman")
	}
}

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
	return e.tree(distro)
}

// tree returns the directory that scripts/distros has made for a distribution.
func (e *Env) tree(distro Distro) string {
	e.t.Helper()
	tree, err := filepath.EvalSymlinks(filepath.Join(e.checkout(), "bin", "distros", string(distro)))
	if err != nil {
		Unavailable(e.t, fmt.Sprintf("there is no tree of %q, which scripts/distros makes", distro))
	}
	return tree
}
