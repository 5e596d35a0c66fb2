package health

import (
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// Mounts lists what a check's command sees in place of the host's paths. It is text, so that a [Check] can be a key.
type Mounts string

// With returns the list with one more file or folder, which is seen read-only at a path.
func (m Mounts) With(source, path string) Mounts { return m + Mounts(source+"\x00"+path+"\x00") }

// mountThenRun takes pairs of a source and a path, and then the command that is to see them.
const mountThenRun = `while [ "$1" != -- ]; do mount -n -o bind,ro "$1" "$2" || exit; shift 2; done; shift; exec "$@"`

// applyTo has a shell's command run in a mount namespace of its own, which has the mounts.
func (m Mounts) applyTo(cmd *exec.Cmd) {
	if m == "" {
		return
	}
	pairs := strings.Split(strings.TrimSuffix(string(m), "\x00"), "\x00")
	cmd.Args = slices.Concat([]string{cmd.Path, "-c", mountThenRun, "sh"}, pairs, []string{"--"}, cmd.Args)
	cmd.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS
}
