package executor

import (
	"os"

	"golang.org/x/sys/unix"

	"steward/internal/record"
)

// takeDisplaced returns the sorted texts of the files that were set aside, and deletes them.
func (r *rig) takeDisplaced() string {
	return r.sh("find state/displaced -type f -exec cat {} ';' -exec echo ';' | sort; rm -r state/displaced")
}

func symlinkPointsElsewhere(r *rig) {
	r.sh("mkdir 1 2 3; for n in 1 2 3; do printf own$n >$n/conf; done; ln -s 1 current")
	c := copyOf("a.service", sleeper, shipping(r.dir+"/current/conf", "ours"))
	r.deploy(c)
	r.sh("ln -sfn 2 current")
	r.restart() // This stands in for the sweep.
	r.set(c)
	r.awaitText("2/conf", "ours")
	equal(r, "the old release's file", r.read("1/conf"), "own1")
	r.sh("ln -sfn 3 current")
	r.empty()
	equal(r, "files", r.sh("cat 1/conf 2/conf 3/conf"), "own1own2own3")
}

func hostReplacesFile(r *rig) {
	r.sh("printf v1 >conf")
	c := copyOf("a.service", sleeper, shipping(r.dir+"/conf", "ours"), shipping(r.dir+"/new", "ours"))
	r.deploy(c)
	r.sh("for f in conf new; do printf v2 >next; mv next $f; done")
	r.awaitText("conf", "ours")
	r.awaitText("new", "ours")
	equal(r, "set aside", r.takeDisplaced(), "v1")
	r.empty()
	equal(r, "files", r.sh("cat conf new"), "v2v2")

	// The same happens while stewardd is away, and the unit is removed meanwhile.
	r.deploy(c)
	r.halt()
	r.sh("rm conf; printf v3 >conf; printf edit >new")
	r.begin()
	r.set()
	r.awaitState(c.Name, "", "")
	equal(r, "files", r.sh("cat conf new"), "v3v2")
	equal(r, "set aside", r.takeDisplaced(), "edit\nv2")
}

func (r *rig) attribute(file, name string) string {
	value := make([]byte, 256)
	size, err := unix.Lgetxattr(r.dir+"/"+file, name, value)
	if err != nil {
		return err.Error()
	}
	return string(value[:size])
}

func attributesSurvive(r *rig) {
	const label = "system_u:object_r:net_conf_t:s0\x00"
	attributes := map[string]string{
		"security.selinux": label,
		"trusted.note":     "kept",
		// This is user::rw-, user:12:r--, group::r--, mask::r-- and other::---.
		"system.posix_acl_access": "\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x02\x00\x04\x00\x0c\x00\x00\x00" +
			"\x04\x00\x04\x00\xff\xff\xff\xff" + "\x10\x00\x04\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff",
	}
	// A ramfs holds no attributes at all.
	r.sh("printf host >conf; mkdir state; mount -t ramfs none state")
	defer r.sh("umount state")
	for name, value := range attributes {
		if err := unix.Setxattr(r.dir+"/conf", name, []byte(value), 0); err != nil {
			r.Fatal(name, err)
		}
	}
	// This stands in for the policy, which test hosts lack.
	const policy = "/usr/local/bin/matchpathcon"
	r.hostUnit(policy, "#!/bin/sh\necho system_u:object_r:bin_t:s0\n")
	r.sh("chmod +x " + policy)

	r.deploy(copyOf("a.service", sleeper, shipping(r.dir+"/conf", "ours"), shipping(r.dir+"/new", "ours")))
	equal(r, "label of a file that replaces one", r.attribute("conf", "security.selinux"), label)
	equal(r, "label of a new file", r.attribute("new", "security.selinux"), "system_u:object_r:bin_t:s0\x00")
	r.restart()
	r.empty()
	equal(r, "file", r.read("conf"), "host")
	for name, value := range attributes {
		equal(r, name, r.attribute("conf", name), value)
	}
}

func vitalFilesAreRefused(r *rig) {
	binary, err := os.Executable()
	if err != nil {
		r.Fatal(err)
	}
	r.sh("mkdir keys state; printf key >keys/real; ln -s keys/real identity; ln -s /etc etc; ln -s state alias")
	for _, path := range []string{binary, r.dir + "/etc/machine-id", r.dir + "/identity", r.dir + "/keys/real", r.dir + "/alias/file"} {
		r.set(copyOf("a.service", sleeper, shipping(path, "ours")))
		r.awaitState("a.service", record.Blocked, path+" is among steward's own files")
	}
	equal(r, "key", r.read("identity"), "key")
}
