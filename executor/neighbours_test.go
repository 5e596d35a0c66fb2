package executor

import (
	"bufio"
	"net"
	"strings"
	"testing"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
)

func TestNeighbours(t *testing.T) {
	onHost(t,
		scenario{"globs stand for local matches", bedrock},
		scenario{"files are in place before any start", filesFirst},
		scenario{"After= holds among new units", ordering},
		scenario{"[Install] pulls a unit in", installSection},
		scenario{"a follower waits for its principal", follower},
		scenario{"a dropped unit cannot be revived", noRevival},
		scenario{"an update spares a timer's run", timerRun},
		scenario{"an update restarts a socket's service", socketService},
		scenario{"connections go with their socket", acceptingSocket},
	)
}

func bedrock(r *rig) {
	app := copyOf("app.service", "[Unit]\nRequires=bedrock@*.service\nAfter=bedrock@*.service\n"+sleeper+
		"ExecStartPre="+r.script("echo +app >>log")+"ExecStop="+r.script("echo -app >>log"),
		globs("bedrock@*.service", "Requires", "After"))
	rock := sleeper + "ExecStartPre=" + r.script("echo +%i >>log") + "ExecStop=" + r.script("echo -%i >>log")

	r.set(app)
	r.awaitState("app.service", record.Blocked, "Requires=bedrock@*.service matches no unit")
	r.sh("! systemctl start app.service")
	r.deploy(app, copyOf("bedrock@1.service", rock))
	equal(r, "the glob's text is a dependency", strings.Contains(r.show("app.service", "Requires"), "*"), false)

	pid := r.pid("app.service")
	r.set(app, copyOf("bedrock@2.service", rock))
	r.awaitNewPID("app.service", pid)
	r.set(app)
	r.awaitState("bedrock@2.service", "", "")
	r.awaitState("app.service", record.Blocked, "matches no unit")
	// bedrock@2 starts while the others stop, in no set order.
	equal(r, "order", strings.Join(strings.Fields(strings.Replace(r.read("log"), "+2", "", 1)), " "), "+1 +app -app -1 +app -app -2")
}

func filesFirst(r *rig) {
	r.deploy(
		copyOf("a.service", "[Unit]\nRequires=z.service\n"+sleeper), versioned("z.service", 1),
		copyOf("job.timer", "[Timer]\nOnActiveSec=1h\nUnit=work.service\n"), versioned("work.service", 1, triggered))
	equal(r, "state of the timer's service", r.copy("work.service").State, record.Loaded)
	equal(r, "warnings", r.logged("WARN"), 0)
	equal(r, "reloads", r.reloads(), 0)
}

func ordering(r *rig) {
	unit := func(name, order string) Copy {
		return copyOf(name+".service", "[Unit]\n"+order+"\n"+sleeper+"ExecStartPre="+r.script("echo %N >>log")+"ExecStop="+r.script("echo %N >>log"))
	}
	r.deploy(unit("a", "After=b.service"), unit("b", ""), unit("c", "Before=b.service"))
	r.empty()
	equal(r, "order", strings.Join(strings.Fields(r.read("log")), ""), "cbaabc")
}

func installSection(r *rig) {
	part := versioned("part.service", 1, loadedOnly, func(c *manifest.Content) {
		c.Install = []unitfile.Setting{{Section: "Install", Key: "RequiredBy", Value: "main.service"}}
	})
	r.deploy(versioned("main.service", 1), part)
	r.awaitState("part.service", record.Running, "")
	pid := r.pid("main.service")
	r.deploy(versioned("main.service", 1))
	r.awaitState("part.service", "", "")
	equal(r, "pid", r.pid("main.service"), pid)
}

func follower(r *rig) {
	app := versioned("app.service", 1)
	side := copyOf("side.service", "[Unit]\nBindsTo=app.service\nAfter=app.service\n"+sleeper,
		func(c *manifest.Content) { c.BoundTo = []string{"app.service"} })
	r.set(held(app, "wait"), side)
	r.awaitState("side.service", record.Pending, "waiting for app.service")
	equal(r, "pid of the principal", r.pid("app.service"), "0")
	r.deploy(app, side)
	pid := r.pid("side.service")
	r.sh("systemctl stop app.service")
	r.awaitNewPID("side.service", pid)
}

func noRevival(r *rig) {
	neighbour := copyOf("neighbour.service", "[Unit]\nWants=db.service\n"+sleeper)
	r.deploy(neighbour, copyOf("db.service", sleeper+"ExecStartPre="+r.script("echo start >>log")+"ExecStop="+r.until("go")))
	r.set(neighbour)
	r.await("it is deactivating", func() bool { return r.copy("db.service").Active == "deactivating" })

	r.halt()
	r.sh("touch go; systemctl stop db.service; systemctl restart neighbour.service; ! systemctl start db.service")
	r.begin()
	r.set(neighbour)
	r.awaitState("db.service", "", "")
	r.sh("systemctl restart neighbour.service; ! systemctl start db.service")
	equal(r, "starts", r.read("log"), "start\n")
}

func timerRun(r *rig) {
	deploy := func(version string) {
		r.deploy(copyOf("job.timer", "[Timer]\nOnActiveSec=1ms\nAccuracySec=1ms\nOnCalendar=209"+version+"-01-01\n"),
			copyOf("job.service", "[Service]\nEnvironment=V="+version+"\nExecStart="+r.until("go"), triggered))
	}
	deploy("1")
	r.awaitVersion("job.service", 1)
	pid := r.pid("job.service")
	deploy("2")
	equal(r, "pid", r.pid("job.service"), pid)
	equal(r, "restarts", r.logged(`"restarting unit" unit=job.service`), 0)
}

func (r *rig) connect(socket string) net.Conn {
	r.Helper()
	conn, err := net.Dial("unix", socket)
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { conn.Close() })
	return conn
}

func socketService(r *rig) {
	socket := func(path string) Copy { return copyOf("s.socket", "[Socket]\nListenStream="+path+"\n") }
	r.deploy(socket("/run/one.sock"), versioned("s.service", 1, triggered))
	r.connect("/run/one.sock")
	r.awaitVersion("s.service", 1)
	r.awaitState("s.service", record.Running, "")
	r.deploy(socket("/run/one.sock"), versioned("s.service", 2, triggered))
	r.awaitVersion("s.service", 2)

	r.deploy(socket("/run/two.sock"), versioned("s.service", 3, triggered))
	r.connect("/run/two.sock")
	r.awaitVersion("s.service", 3)
	equal(r, "warnings", r.logged("WARN"), 0)
}

func acceptingSocket(r *rig) {
	r.deploy(copyOf("echo.socket", "[Socket]\nListenStream=/run/echo.sock\nAccept=yes\n",
		withFile("echo@.service", "[Service]\nStandardInput=socket\nExecStart=sh -c 'echo hello; exec cat'\n")))
	line, _ := bufio.NewReader(r.connect("/run/echo.sock")).ReadString('\n')
	equal(r, "greeting", line, "hello\n")
	r.empty()
	equal(r, "connections", r.sh("systemctl list-units --no-legend --state=active,deactivating 'echo@*'"), "")
}
