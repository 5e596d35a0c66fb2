package e2e

import (
	"testing"

	"steward/testenv"
)

func TestShippedFilesStayThroughAReboot(t *testing.T) {
	w := newWorld(t, files{"units/other.service": service()})
	a := w.lone()
	// The witness reads the files during the boot, before stewardd can put anything back.
	a.WriteFile("/etc/systemd/system/witness.service", "[Unit]\nBefore="+testenv.StewardUnit+"\n[Service]\nType=oneshot\n"+
		"ExecStart=/bin/sh -c 'cat /var/old.conf /var/new.conf >/var/seen'\n[Install]\nWantedBy=multi-user.target\n", 0o644)
	w.shell(a, "printf host >/var/old.conf; systemctl enable witness.service")
	w.deploy(a, files{"files/conf": "ours", "units/app.service": service("Files=files/conf:/var/old.conf files/conf:/var/new.conf")})
	inodes := a.Must("stat", "-c", "%i %y", "/var/old.conf", "/var/new.conf")

	a.Shutdown()
	a.PowerOn()
	w.awaitOn("app.service", "a")
	w.contains(a.Must("cat", "/var/seen"), "oursours")
	w.contains(a.Must("stat", "-c", "%i %y", "/var/old.conf", "/var/new.conf"), inodes)

	w.deploy(a, files{"units/app.service": service()})
	w.contains(w.shell(a, "test ! -e /var/new.conf; cat /var/old.conf"), "host")
}

func TestAnAcceptedCommitWithAVitalDestinationStaysInForce(t *testing.T) {
	// No machine has the role, so the release ships nothing.
	vital := service("Global=true", "MachineMetadata=role=none", "Files=files/id:/etc/machine-id")
	w := newWorld(t, files{"files/id": "0\n", "units/id.service": vital, "units/app.service": service()})
	w.Release = release
	a := w.Boot("a")

	a.StartSteward("--repo", w.repo.URL)
	w.awaitOn("app.service", "a")
	before := w.runs("app.service")

	a.InstallUpgrade()
	a.RestartSteward()
	w.converged(a, 1)
	w.undisturbed("app.service", before)

	commit := w.repo.Push(files{"units/id.service": vital + "# An edit.\n", "units/new.service": service()})
	w.contains(w.fails(a, "wait", "--timeout", "2m", commit), "units/id.service", `"/etc/machine-id" in Files=`)
	w.deploy(a, files{"units/id.service": service()})
	w.runsOn("new.service", "a")
}
