package executor

import (
	"fmt"
	"slices"
	"testing"

	"steward/internal/record"
	"steward/manifest"
)

func TestShipped(t *testing.T) {
	onHost(t,
		scenario{"files come first, are repaired and given back", shipsFiles},
		scenario{"a shared file goes with the last unit", sharesFile},
		scenario{"instances update a shared file in turn", instancesShareFile},
		scenario{"a reboot keeps the originals", rebootKeepsOriginals},
		scenario{"a directory in the way keeps the old version", directoryInTheWay},
		scenario{"a full disk loses nothing", fullStateDisk},
		scenario{"each release keeps its own file", symlinkPointsElsewhere},
		scenario{"the host's latest file comes back", hostReplacesFile},
		scenario{"attributes cross file systems", attributesSurvive},
		scenario{"what stewardd needs is refused under any name", vitalFilesAreRefused},
	)
}

func TestRefresh(t *testing.T) {
	onHost(t,
		scenario{"OnChange decides", onChangeDecides},
		scenario{"a change during a reload causes another", changeDuringReload},
		scenario{"a starting unit is reloaded afterwards", reloadAfterStart},
		scenario{"a failed reload is retried", failedReload},
		scenario{"what cannot reload is run again", refreshWithoutReload},
	)
}

func shipping(path, text string) option {
	return func(c *manifest.Content) {
		c.Shipped = append(c.Shipped, manifest.Shipped{Path: path, Mode: 0o640, Data: []byte(text)})
	}
}

// filled gives a copy's first file another text, as a template would.
func filled(c Copy, text string) Copy {
	c.Shipped = slices.Clone(c.Shipped)
	c.Shipped[0].Data = []byte(text)
	return c
}

func (r *rig) awaitText(path, text string) {
	r.Helper()
	r.await(fmt.Sprintf("%s holds %q", path, text), func() bool { return r.read(path) == text })
}

func (r *rig) awaitReloaded(name string) {
	r.Helper()
	r.await(name+" is reloaded", func() bool { c := r.copy(name); return !c.Reloading && c.State == record.Running })
}

// reader logs its file conf at each start and reload. A reload then runs the given command.
func (r *rig) reader(conf, reload string, options ...option) Copy {
	text := sleeper + "ExecStartPre=" + r.script("cat conf >>starts") + "ExecReload=" + r.script("cat conf >>reloads") + "ExecReload=" + reload + "\n"
	return copyOf("a.service", text, append(options, shipping(r.dir+"/conf", conf))...)
}

func shipsFiles(r *rig) {
	r.sh("printf host >conf; chown 12:34 conf; chmod 604 conf; printf target >target; ln -s target link")
	c := r.reader("1", "true", shipping(r.dir+"/link", "2"), shipping(r.dir+"/new/deep/file", "3"))
	r.deploy(c)
	pid := r.pid(c.Name)
	equal(r, "files", r.sh("cat starts link new/deep/file target; stat -c ' %a %u' conf"), "123target 640 0")

	for _, drift := range []string{"printf x >conf", "rm conf", "chmod 666 conf", "rm -r new || true"} {
		r.sh(drift)
		r.await("it is repaired after "+drift, func() bool {
			return r.sh("stat -c %a conf 2>&1 || true") == "640" && r.read("conf")+r.read("new/deep/file") == "13"
		})
	}
	equal(r, "pid", r.pid(c.Name), pid)
	equal(r, "reloads", r.reloads(), 0)

	equal(r, "the edit", r.takeDisplaced(), "x")

	r.empty()
	equal(r, "what is left", r.sh("cat conf target; stat -c ' %a %u:%g' conf; readlink link; ls -A"),
		"hosttarget 604 12:34\ntarget\nconf\nlink\nstarts\nstate\ntarget")
}

func sharesFile(r *rig) {
	with := func(name, text string) Copy { return copyOf(name, sleeper, shipping(r.dir+"/conf", text)) }
	r.deploy(with("a.service", "1"), with("b.service", "1"))
	pid := r.pid("b.service")
	r.set(with("a.service", "1"), with("b.service", "1"), with("c.service", "3"))
	r.awaitState("c.service", record.Blocked, "a.service has other content at")
	equal(r, "file", r.read("conf"), "1")

	// Their rollouts reach a machine at different times.
	r.deploy(with("a.service", "2"), with("b.service", "1"))
	equal(r, "file and pid", r.read("conf")+r.pid("b.service"), "2"+pid)
	r.deploy(with("a.service", "2"), with("b.service", "2"))
	r.deploy(with("b.service", "2"))
	r.awaitState("a.service", "", "")
	equal(r, "file", r.read("conf"), "2")
	r.deploy(with("c.service", "3"))
	equal(r, "file of the successor", r.read("conf"), "3")
	r.empty()
	equal(r, "what is left", r.sh("ls -A"), "state")
}

func instancesShareFile(r *rig) {
	for _, turn := range [][3]string{{"1", "1", "1"}, {"2", "1", "2"}, {"1", "1", "1"}, {"1", "3", "3"}, {"3", "3", "3"}, {"4", "3", "4"}} {
		copies := []Copy{
			copyOf("web@1.service", sleeper, shipping(r.dir+"/conf", turn[0])),
			copyOf("web@2.service", sleeper, shipping(r.dir+"/conf", turn[1])),
		}
		r.deploy(copies...)
		r.restart()
		r.deploy(copies...)
		equal(r, fmt.Sprint("file at ", turn), r.read("conf"), turn[2])
	}
	r.set(Copy{Name: "web@2.service"})
	r.awaitText("conf", "3")
}

// reboot does to steward's units what a reboot would.
func (r *rig) reboot(names string) {
	r.halt()
	r.sh("systemctl stop " + names + "; rm -r /run/steward-units " + runDir + "*; systemctl daemon-reload")
	r.begin()
}

func rebootKeepsOriginals(r *rig) {
	r.sh("printf host | tee a b c")
	with := func(name, file, text string) Copy { return copyOf(name, sleeper, shipping(r.dir+"/"+file, text)) }
	r.deploy(with("a.service", "a", "1"), with("b.service", "b", "2"), with("c.service", "c", "3"), with("d.service", "c", "3"))
	r.reboot("a b c d")
	r.set(Copy{Name: "b.service"}, with("c.service", "c", "4"), with("d.service", "c", "3"), with("e.service", "b", "5"))
	r.awaitState("c.service", record.Blocked, "d.service")
	r.awaitState("d.service", record.Running, "")
	r.awaitState("e.service", record.Blocked, "b.service")
	equal(r, "files", r.sh("cat a b c"), "host23")
	r.empty()
	equal(r, "files at the end", r.sh("cat a b c"), "hosthosthost")
}

func directoryInTheWay(r *rig) {
	r.sh("mkdir conf")
	old, next := versioned("a.service", 1), versioned("a.service", 2, shipping(r.dir+"/conf", "2"))
	r.deploy(old)
	r.set(next)
	r.awaitState(old.Name, record.Blocked, "is a directory")
	equal(r, "hash", r.copy(old.Name).Hash, old.Content.Hash)
	r.sh("rmdir conf")
	r.awaitVersion(old.Name, 2)
}

func fullStateDisk(r *rig) {
	const fill = "cat /dev/zero >state/filler 2>&- || true"
	r.sh("printf host >conf; chown 12:34 conf; ln -s nowhere link; mkdir state; mount -t tmpfs -o size=64k none state;" + fill)
	defer r.sh("umount state")
	r.deploy(versioned("a.service", 1))
	r.set(versioned("a.service", 2, shipping(r.dir+"/conf", "2"), shipping(r.dir+"/link", "2")))
	r.awaitState("a.service", record.Blocked, "no space left")
	equal(r, "file", r.read("conf"), "host")
	r.sh("systemctl stop a.service")
	r.awaitVersion("a.service", 1)

	r.sh("rm state/filler")
	r.awaitVersion("a.service", 2)
	r.sh(fill)
	r.empty()
	equal(r, "what is back", r.sh("cat conf; stat -c ' %u:%g' conf; readlink link"), "host 12:34\nnowhere")
}

func onChangeDecides(r *rig) {
	r.deploy(r.reader("1", "true"))
	r.deploy(r.reader("1", "true", onChange(manifest.Reload)))
	r.deploy(r.reader("2", "true", onChange(manifest.Reload)))
	none := r.reader("3", "true", onChange(manifest.LeaveAsIs))
	r.deploy(none)
	r.set(filled(none, "4"))
	equal(r, "reloading", r.copy(none.Name).Reloading, false)
	r.deploy(filled(r.reader("3", "true"), "4"))
	equal(r, "file", r.read("conf"), "4")
	r.deploy(r.reader("5", "true"))
	equal(r, "reloads of systemd", r.reloads(), 0)
	r.deploy(r.reader("6", r.script("printf new >>reloads"), onChange(manifest.Reload)))
	equal(r, "starts and reloads", r.read("starts")+" "+r.read("reloads"), "15 26new")
}

func changeDuringReload(r *rig) {
	c := r.reader("1", r.until("go"))
	r.deploy(c)
	r.set(filled(c, "2"))
	equal(r, "reloading", r.copy(c.Name).Reloading, true)
	r.awaitText("reloads", "2")
	r.set(filled(c, "3"))
	r.restart()
	r.set(Copy{Name: c.Name})
	equal(r, "reloading in a new process", r.copy(c.Name).Reloading, true)
	r.sh("touch go")
	r.awaitReloaded(c.Name)
	equal(r, "starts and reloads", r.read("starts")+" "+r.read("reloads"), "1 23")
	equal(r, "reloads of systemd", r.reloads(), 0)
}

func reloadAfterStart(r *rig) {
	c := r.reader("1", "true\nExecStartPre="+r.until("go"))
	r.set(c)
	r.awaitText("starts", "1")
	r.set(filled(c, "2"))
	r.sh("touch go")
	r.awaitReloaded(c.Name)
	equal(r, "starts and reloads", r.read("starts")+" "+r.read("reloads"), "1 2")
}

func failedReload(r *rig) {
	r.deploy(r.reader("1", r.script("test -e go")))
	c := r.reader("2", r.script("test -e go"), onChange(manifest.Reload))
	r.set(c)
	r.awaitState(c.Name, record.Failed, "its reload failed")
	s := r.copy(c.Name)
	equal(r, "hash, failures and reloading", s.Hash == c.Content.Hash && s.Failures > 0 && s.Reloading, true)
	r.sh("touch go")
	r.awaitReloaded(c.Name)
	equal(r, "run", r.copy(c.Name).Run, s.Run)
}

func refreshWithoutReload(r *rig) {
	conf := shipping(r.dir+"/conf", "0")
	plain := copyOf("plain.service", sleeper+"ExecStartPre="+r.script("cat conf >>plain"), conf)
	once := copyOf("once.service", "[Service]\nType=oneshot\nExecStart="+r.script("cat conf >>once"), conf)
	r.deploy(plain, once)
	for i := range 7 { // More than systemd's start limit.
		r.set(filled(plain, fmt.Sprint(i+1)), filled(once, fmt.Sprint(i+1)))
		r.awaitReloaded(plain.Name)
		r.awaitState(once.Name, record.Done, "")
	}
	equal(r, "runs", r.read("plain")+" "+r.read("once"), "01234567 01234567")
	equal(r, "failures", r.copy(plain.Name).Failures, 0)
}
