package executor

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"steward/internal/record"
	"steward/manifest/unitfile"
)

func TestLifecycle(t *testing.T) {
	onHost(t,
		scenario{"add, edit and remove", addEditRemove},
		scenario{"edited instances restart once", instancesRestartOnce},
		scenario{"a slow stop ends before the file goes", slowStop},
		scenario{"a long command keeps its bytes", longCommand},
		scenario{"extra lines reload but do not restart", extraLines},
		scenario{"a hold defers starts and restarts", holds},
		scenario{"loaded stops what was launched", launchedToLoaded},
		scenario{"a fix replaces a hung start", hungStart},
		scenario{"bad content blocks only itself", badContent},
	)
}

func addEditRemove(r *rig) {
	r.deploy(versioned("a.service", 1, withFile("a.service.d/10-nice.conf", "[Service]\nNice=3\n")))
	equal(r, "nice", r.show("a.service", "Nice"), "3")
	equal(r, "reloads for a new unit", r.reloads(), 0)
	equal(r, "shutting down", r.ShuttingDown(r.Context()), false)

	r.deploy(versioned("a.service", 2))
	r.awaitVersion("a.service", 2)
	equal(r, "nice without the drop-in", r.show("a.service", "Nice"), "0")

	r.empty()
	equal(r, "load state", r.show("a.service", "LoadState"), "not-found")
	equal(r, "files", r.sh("ls -A "+runDir), "")
	equal(r, "reloads", r.reloads(), 1)
}

func instancesRestartOnce(r *rig) {
	for _, version := range []string{"1", "2"} {
		text := sleeper + "ExecStartPre=" + r.script("echo "+version+" >>%i")
		r.deploy(copyOf("web@a.service", text), copyOf("web@b.service", text))
	}
	equal(r, "starts", r.read("a")+r.read("b"), "1\n2\n1\n2\n")
}

func slowStop(r *rig) {
	r.deploy(copyOf("slow.service", "[Unit]\nRefuseManualStop=yes\n"+sleeper+"ExecStop="+r.until("go")))
	r.deploy(versioned("other.service", 1))
	r.deploy(versioned("other.service", 2))
	r.await("it is deactivating", func() bool { return r.copy("slow.service").Active == "deactivating" })

	r.restart()
	r.set()
	equal(r, "state in a new process", r.copy("slow.service").State, record.Stopping)
	equal(r, "file is there", r.read(runDir+"slow.service") != "", true)
	r.sh("touch go")
	r.awaitState("slow.service", "", "")
	equal(r, "active state", r.show("slow.service", "ActiveState"), "inactive")
	equal(r, "file", r.read(runDir+"slow.service"), "")
}

func longCommand(r *rig) {
	word := strings.Repeat("x", 1000)
	text := fmt.Sprintf("[Service]\nType=oneshot\nStandardOutput=file:%s/out\nExecStart=echo %s \\\n  %[2]s \\\n  %[2]s\n", r.dir, word)
	r.deploy(copyOf("long.service", text))
	equal(r, "file", r.read(runDir+"long.service"), text)
	equal(r, "output", r.read("out"), word+" "+word+" "+word+"\n")
}

func extraLines(r *rig) {
	c := versioned("a.service", 1)
	r.deploy(c)
	pid := r.pid("a.service")
	c.Extra = []unitfile.Setting{{Section: "Unit", Key: "Description", Value: "extra"}}
	r.deploy(c)
	equal(r, "description", r.show("a.service", "Description"), "extra")

	r.set(Copy{Name: "a.service"}, Copy{Name: "absent.service"})
	equal(r, "hash without content", r.copy("a.service").Hash, c.Content.Hash)
	equal(r, "description without content", r.show("a.service", "Description"), "extra")
	equal(r, "state of what never came", r.copy("absent.service").State, record.Pending)
	equal(r, "pid", r.pid("a.service"), pid)
}

func holds(r *rig) {
	one, two := versioned("a.service", 1), versioned("a.service", 2)
	r.set(held(one, "wait"))
	r.awaitState("a.service", record.Blocked, "wait")
	equal(r, "pid while held", r.pid("a.service"), "0")
	r.deploy(one)
	pid := r.pid("a.service")

	r.set(held(two, "wait"))
	r.awaitState("a.service", record.Blocked, "wait")
	equal(r, "hash while a restart is owed", r.copy("a.service").Hash, one.Content.Hash)
	r.deploy(one)
	equal(r, "pid after going back", r.pid("a.service"), pid)

	r.set(held(two, "wait"))
	r.restart()
	r.deploy(two)
	r.awaitVersion("a.service", 2)
}

func launchedToLoaded(r *rig) {
	r.deploy(versioned("a.service", 1))
	r.set(versioned("a.service", 1, loadedOnly))
	r.awaitState("a.service", record.Loaded, "")
	equal(r, "pid", r.pid("a.service"), "0")
	equal(r, "reloads", r.reloads(), 0)

	r.sh("systemctl start a.service")
	r.awaitState("a.service", record.Running, "")
	r.set(versioned("a.service", 1, loadedOnly))
	equal(r, "stops", r.logged("stopping unit"), 1)
}

func hungStart(r *rig) {
	hung := copyOf("a.service", sleeper+"TimeoutStartSec=0\nExecStartPre=sleep infinity\n")
	r.set(hung)
	r.await("it hangs", func() bool { return r.copy("a.service").Sub == "start-pre" })
	r.set(hung, versioned("b.service", 1))
	r.awaitState("b.service", record.Running, "")
	equal(r, "state", r.copy("a.service").State, record.Pending)
	r.deploy(versioned("a.service", 2))
	r.awaitVersion("a.service", 2)
}

func badContent(r *rig) {
	injected := versioned("injected.service", 1)
	injected.Extra = []unitfile.Setting{{Section: "Unit", Key: "Description", Value: "a\nWants=b.service"}}
	r.set(injected, versioned("../up.service", 1), versioned("bare@.service", 1),
		versioned("escape.service", 1, withFile("../escaped", "x")),
		copyOf("broken.service", "[Service]\nType=simple\n"), versioned("good.service", 1))
	r.awaitState("injected.service", record.Blocked, "line break")
	r.awaitState("../up.service", record.Blocked, "not a valid unit name")
	r.awaitState("bare@.service", record.Blocked, "not a valid unit name")
	r.awaitState("escape.service", record.Blocked, "../escaped")
	r.awaitState("broken.service", record.Failed, "bad-setting")
	r.awaitState("good.service", record.Running, "")
	r.deploy(versioned("broken.service", 2))
}

func TestManyUnits(t *testing.T) {
	onHost(t, scenario{"a hundred change with one reload", func(r *rig) {
		began := time.Now()
		r.deploy(many(100, 1)...)
		r.Logf("100 new units: %v", time.Since(began))
		began = time.Now()
		r.deploy(append(many(100, 1), versioned("one.service", 1))...)
		r.Logf("one more: %v", time.Since(began))
		equal(r, "reloads for new units", r.reloads(), 0)

		began = time.Now()
		r.deploy(many(100, 2)...)
		r.Logf("100 changed units: %v", time.Since(began))
		pids := r.sh("systemctl show -p MainPID 'many@*' | sort")
		r.restart()
		r.await("the units are adopted", func() bool { return len(r.Status().Copies) >= 100 })
		r.deploy(many(100, 2)...)
		equal(r, "pids", r.sh("systemctl show -p MainPID 'many@*' | sort"), pids)
		equal(r, "restarts", r.logged("restarting unit"), 100)

		began = time.Now()
		r.empty()
		r.Logf("100 removed units: %v", time.Since(began))
		equal(r, "reloads", r.reloads(), 1)
	}})
}
