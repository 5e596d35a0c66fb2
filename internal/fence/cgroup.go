package fence

import (
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"steward/manifest/unitfile"
)

// cgroup is a folder in the hierarchy in which systemd keeps its units' processes. The empty one has none.
// A cgroup can vanish at any moment, so one that cannot be read counts as empty.
type cgroup string

// rootCgroup returns that of systemd's root slice.
func rootCgroup() cgroup {
	data, _ := os.ReadFile("/proc/1/cgroup")
	// The first is systemd's own hierarchy of version 1, which a host with only version 2 does not mount.
	for _, hierarchy := range []struct{ mount, controller string }{{"/sys/fs/cgroup/systemd", "name=systemd"}, {"/sys/fs/cgroup", ""}} {
		for line := range strings.Lines(string(data)) {
			fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
			if len(fields) < 3 || fields[1] != hierarchy.controller {
				continue
			}
			// systemd itself runs in init.scope, just beneath the root slice.
			root := filepath.Join(hierarchy.mount, path.Dir(fields[2]))
			if _, err := os.Stat(root); err == nil {
				return cgroup(root)
			}
		}
	}
	return ""
}

func (c cgroup) children() []cgroup {
	entries, _ := os.ReadDir(string(c))
	var children []cgroup
	for _, entry := range entries {
		if entry.IsDir() {
			children = append(children, cgroup(filepath.Join(string(c), entry.Name())))
		}
	}
	return children
}

// unit names the unit of a slice's child. systemd puts "_" before a name that could be taken for a file of the kernel's.
func (c cgroup) unit() string { return strings.TrimPrefix(filepath.Base(string(c)), "_") }

func (c cgroup) isSlice() bool { return unitfile.KindOf(c.unit()) == unitfile.Slice }

// units adds the units in a slice, and in the slices within it, to a map. It leaves out the slices themselves,
// since their processes are their members'.
func (c cgroup) units(found map[string]cgroup) map[string]cgroup {
	for _, child := range c.children() {
		if child.isSlice() {
			child.units(found)
		} else {
			found[child.unit()] = child
		}
	}
	return found
}

// processes lists all that is in a cgroup or beneath it.
func (c cgroup) processes() []int {
	if c == "" {
		return nil
	}
	data, _ := os.ReadFile(filepath.Join(string(c), "cgroup.procs"))
	var pids []int
	for field := range strings.FieldsSeq(string(data)) {
		// A process of another PID namespace shows as 0, which to kill(2) means the caller's group.
		if pid, _ := strconv.Atoi(field); pid > 0 {
			pids = append(pids, pid)
		}
	}
	for _, child := range c.children() {
		pids = append(pids, child.processes()...)
	}
	return pids
}

// kill sends SIGKILL to processes, and reports whether any got it.
func kill(pids []int) (killed bool) {
	for _, pid := range pids {
		if unix.Kill(pid, unix.SIGKILL) == nil {
			killed = true
		}
	}
	return killed
}
