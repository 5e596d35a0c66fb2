package executor

import (
	"slices"
	"strings"
	"testing"

	"steward/internal/record"
)

const (
	etcDir    = "/etc/systemd/system/"
	vendorDir = "/lib/systemd/system/"
	original  = sleeper + "Environment=V=0\n"
)

func TestForeignUnits(t *testing.T) {
	onHost(t,
		scenario{"the host's units are left alone", foreignUnits},
		scenario{"foreign drop-ins are named and kept", foreignDropIns},
		scenario{"a later unit hides steward's", laterUnit},
		scenario{"a hidden run is still stopped", hiddenRun},
		scenario{"a unit in /etc is taken over", func(r *rig) { takesOver(r, etcDir) }},
		scenario{"a unit in /run is taken over", func(r *rig) { takesOver(r, runDir) }},
		scenario{"an inactive unit is given back inactive", takesOverInactive},
	)
}

func foreignUnits(r *rig) {
	r.hostUnit(vendorDir+"ssh.service", original)
	r.hostUnit(vendorDir+"getty@.service", original)
	r.hostUnit(runDir+"runtime.service", original)
	r.sh("ln -s " + vendorDir + "ssh.service " + etcDir + "sshd.service; systemctl mask masked.service; systemctl start ssh.service")
	r.sh("systemd-run --unit transient sleep infinity")
	r.hostUnit(vendorDir+"orphan.service", original)
	r.sh("systemctl start orphan.service; rm " + vendorDir + "orphan.service; systemctl daemon-reload")
	defer r.sh("systemctl stop ssh.service transient.service orphan.service")
	pids := func() string { return r.sh("systemctl show -p MainPID ssh.service transient.service orphan.service") }
	before := pids()

	names := []string{"ssh.service", "sshd.service", "getty@1.service", "runtime.service", "masked.service", "transient.service"}
	copies := []Copy{versioned("mine.service", 1), versioned("orphan.service", 1)}
	for _, name := range names {
		copies = append(copies, versioned(name, 1))
	}
	r.set(copies...)
	r.awaitState("mine.service", record.Running, "")
	for _, c := range copies[1:] {
		r.awaitState(c.Name, record.Blocked, "the host")
	}
	equal(r, "foreign", strings.Join(r.Foreign(slices.Values(append(names, "mine.service", "free.service"))), " "), strings.Join(names, " "))
	r.empty()
	equal(r, "pids", pids(), before)
	equal(r, "files", r.sh("ls -A "+runDir), "runtime.service")
}

func foreignDropIns(r *rig) {
	const path = runDir + "a.service.d/local.conf"
	r.hostUnit(path, "[Service]\nNice=1\n")
	r.set(versioned("a.service", 1, withFile("a.service.d/local.conf", "[Service]\nNice=2\n")))
	r.awaitState("a.service", record.Blocked, path+" exists")
	r.set(versioned("a.service", 1))
	r.awaitState("a.service", record.Running, path)

	r.hostUnit(etcDir+"service.d/all.conf", "[Service]\nNice=3\n")
	r.sh("systemctl daemon-reload")
	r.awaitState("a.service", record.Running, "service.d/all.conf")
	r.empty()
	equal(r, "drop-in", r.read(path), "[Service]\nNice=1\n")
}

func laterUnit(r *rig) {
	r.deploy(versioned("later.service", 1))
	r.hostUnit(etcDir+"later.service", original)
	r.sh("systemctl daemon-reload")
	r.awaitState("later.service", record.Blocked, etcDir+"later.service")
	equal(r, "code", r.copy("later.service").Cause.Code, record.HostHasUnit)
	equal(r, "hash", r.copy("later.service").Hash, "")
	r.sh("systemctl restart later.service")
	defer r.sh("systemctl stop later.service")
	pid := r.pid("later.service")
	r.await("steward's drop-in no longer applies", func() bool { return r.show("later.service", "DropInPaths") == "" })
	r.empty()
	equal(r, "pid", r.pid("later.service"), pid)
}

func hiddenRun(r *rig) {
	r.deploy(versioned("hidden.service", 1), versioned("unwanted.service", 1))
	r.hostUnit(etcDir+"hidden.service", original)
	r.sh("systemctl mask unwanted.service")
	r.awaitState("hidden.service", record.Blocked, "the host")
	r.awaitState("unwanted.service", record.Blocked, "the host")
	r.empty()
	equal(r, "pids", r.pid("hidden.service")+r.pid("unwanted.service"), "00")
	equal(r, "the host's file", r.read(etcDir+"hidden.service"), original)
}

func takesOver(r *rig, dir string) {
	r.hostUnit(dir+"ntp.service", original)
	r.hostUnit(dir+"client.service", "[Unit]\nRequires=ntp.service\n"+original)
	r.sh("systemctl daemon-reload; systemctl start client.service")
	defer r.sh("systemctl stop ntp.service")
	r.deploy(versioned("ntp.service", 1, takeOver))
	r.awaitVersion("ntp.service", 1)
	equal(r, "foreign", len(r.Foreign(slices.Values([]string{"ntp.service"}))), 1)

	r.restart()
	r.empty()
	r.awaitVersion("ntp.service", 0)
	equal(r, "the host's file", r.read(dir+"ntp.service"), original)
	equal(r, "the host's dependent", r.show("client.service", "ActiveState"), "active")
}

func takesOverInactive(r *rig) {
	r.hostUnit(vendorDir+"idle.service", original)
	r.deploy(versioned("idle.service", 1, takeOver))
	r.awaitVersion("idle.service", 1)
	r.empty()
	equal(r, "fragment", strings.HasSuffix(r.show("idle.service", "FragmentPath"), vendorDir+"idle.service"), true)
	equal(r, "pid", r.pid("idle.service"), "0")
}
