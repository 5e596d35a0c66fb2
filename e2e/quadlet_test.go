package e2e

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"filippo.io/age"

	"steward/testenv"
)

// containerFile is a Quadlet file that runs a shell's command, with lines for [Container] and then, after "[X-Steward]", for that.
func containerFile(image, command string, lines ...string) string {
	return fmt.Sprintf("[X-Steward]\nHealthyAfter=0\n[Install]\nWantedBy=multi-user.target\n[Container]\nImage=%s\nRunInit=true\nExec=/bin/sh -c '%s'\n%s\n",
		image, command, strings.Join(lines, "\n"))
}

const (
	serveHTTP = "exec httpd -f -p 80 -h /www"
	idle      = "exec sleep 1000d"
)

// pushSite stores an image whose page is its own tag.
func (w *world) pushSite(registry *testenv.Registry, tag string) string {
	image := w.Busybox()
	image.Files["/www/index.html"] = tag
	return registry.Push("site:"+tag, image)
}

// inContainer runs a shell's command in a container, and returns all that it prints.
func inContainer(h *testenv.Host, name, command string) string {
	out, err := h.Run("podman", "exec", name, "/bin/sh", "-c", command+" 2>&1")
	if err != nil {
		return out + err.Error()
	}
	return out
}

func (w *world) served(h *testenv.Host, port int) string {
	w.t.Helper()
	answer, err := w.HTTPClient().Get(fmt.Sprintf("http://%s:%d/", h.IP, port))
	if err != nil {
		w.t.Fatal(err)
	}
	defer answer.Body.Close()
	body, _ := io.ReadAll(answer.Body)
	return string(body)
}

func TestPodmanContainersAreReleasedAndBadOnesTouchNothing(t *testing.T) {
	testenv.NeedPodman(t)
	w := newWorld(t, nil)
	registry := w.Registry()
	one, two := w.pushSite(registry, "1"), w.pushSite(registry, "2")
	key, _ := age.GenerateHybridIdentity()
	version := func(image string, lines ...string) files {
		lines = append(lines, "User=1000", "Sysctl=net.ipv4.ip_unprivileged_port_start=0", "PublishPort=${STEWARD_PORT}:80", "EnvironmentFile=web.env",
			"Volume=/etc/web:/etc/web:ro", "HealthCmd=[\"/bin/sh\", \"-c\", \"test -z $$SICK\"]",
			"[X-Steward]", "Replicas=2", "Port=8000", "HealthDeadline=5s", "Secrets=secrets/token.age", "Files=files/web.conf:/etc/web/web.conf")
		return files{"units/web@.container": containerFile(image, serveHTTP, lines...)}
	}
	w.repo.Push(files{
		"units/web.env": "FROM_FILE=beside\n", "files/web.conf": "shipped", "secrets/token.age": encrypt(t, "s3cret", key.Recipient()),
		"units/container.d/zone.conf": "[Container]\nEnvironment=FROM_DROP_IN=all\n", "units/service.d/nice.conf": "[Service]\nNice=3\n",
		"machines/a.yaml": "units:\n  web@.service:\n    Container: {Environment: {FROM_OVERLAY: a b}}\n",
	})
	w.repo.Push(version(one))
	a := w.Boot("a")
	a.WriteFile("/etc/steward/age.key", key.String()+"\n", 0o600)
	a.StartSteward("--repo", w.repo.URL, "--age-identity", "/etc/steward/age.key")
	w.joined(a)
	serves := func(want string) {
		t.Helper()
		if got := w.served(a, 8000) + w.served(a, 8001); got != want {
			t.Fatalf("the replicas serve %q, want %q", got, want)
		}
	}
	serves("11")
	w.contains(inContainer(a, "systemd-web_2", "env; cat /etc/web/web.conf $CREDENTIALS_DIRECTORY/token"),
		"FROM_FILE=beside", "FROM_DROP_IN=all", "FROM_OVERLAY=a b", "STEWARD_PORT=800", "shippeds3cret")
	w.contains(a.Must("systemctl", "show", "web@1.service", "-p", "Nice,WantedBy,NeedDaemonReload")+"\n", "Nice=3", "WantedBy=\n", "NeedDaemonReload=no")
	w.contains(a.MustSteward("machines", "a"), "podman", "5.")

	before := w.runs("web@*")
	w.contains(w.fails(a, "wait", w.repo.Push(version(one+"7"))), "cannot pull the image "+one+"7", "manifest unknown")
	w.contains(w.fails(a, "wait", w.repo.Push(version(one, "Frobnicate=yes"))), "Podman refuses web@.container", "unsupported key 'Frobnicate'")
	w.deploy(a, files{"units/other.container": containerFile(one, idle)})
	w.deploy(a, version(one, "# Comments are no part of the version."))
	a.RestartSteward()
	w.converged(a, 1)
	w.undisturbed("web@*", before)

	w.deploy(a, version(two))
	serves("22")
	before = w.runs("web@2*")
	w.contains(w.fails(a, "wait", w.repo.Push(version(one, "Environment=SICK=yes"))), "rolled back")
	w.undisturbed("web@2*", before)
	w.deploy(a, version(two))
	serves("22")

	// Nothing starts at a boot until stewardd does, and then no registry is needed.
	registry.Stop()
	a.Must("systemctl", "disable", testenv.StewardUnit)
	a.PowerOff()
	a.PowerOn()
	if units := a.Must("systemctl", "list-unit-files", "--no-legend", "web@*", "other*", "basic.target"); strings.Count(units, "\n") > 0 {
		t.Fatalf("without stewardd, the host has:\n%s", units)
	}
	a.Must("systemctl", "start", testenv.StewardUnit)
	w.converged(a, 1)
	serves("22")
}

func TestPodmanPodsNetworksAndVolumesKeepTheirUsersTogether(t *testing.T) {
	testenv.NeedPodman(t)
	w := newWorld(t, nil)
	registry := w.Registry()
	one, two := w.pushSite(registry, "1"), w.pushSite(registry, "2")
	const quick = "[X-Steward]\nHealthyAfter=0\n"
	w.repo.Push(files{
		"units/site.image":       "[Image]\nImage=" + one + "\n" + quick,
		"units/back.network":     "[Network]\n" + quick,
		"units/data.volume":      "[Volume]\nVolumeName=kept\n" + quick,
		"units/db.container":     containerFile("site.image", serveHTTP, "ContainerName=db", "Network=back.network", "Volume=data.volume:/data"),
		"units/app.pod":          "[Pod]\nNetwork=back.network\n" + quick,
		"units/client.container": containerFile(one, idle, "Pod=app.pod", "[Unit]", "Requires=db.container", "After=db.container"),
		"units/kv@.container":    containerFile("site.image", idle, "Volume=kv@.volume:/data", "[X-Steward]", "Replicas=2", "Failover=manual"),
		"units/kv@.volume":       "[Volume]\n" + quick,
	})
	w.Distros = map[string]testenv.Distro{"old": testenv.Bullseye}
	hosts := w.external(w.Etcd(), "old", "a", "b")
	home := w.host(w.where("db.service"))
	for _, unit := range []string{"back-network.service", "data-volume.service", "app-pod.service", "client.service"} {
		w.runsOn(unit, home.Name)
	}
	w.runsOn("site-image.service", "a b")
	w.contains(hosts[0].MustSteward("why", "back-network.service"), "old", "needs Podman")
	w.contains(inContainer(home, "systemd-client", "echo page=$(wget -qO- http://db/) token=$STEWARD_FENCING_TOKEN"), "page=1 token=")
	for _, instance := range []string{"1", "2"} {
		w.runsOn("kv-volume@"+instance+".service", w.where("kv@"+instance+".service"))
		w.host(w.where("kv@"+instance+".service")).Must("podman", "volume", "exists", "systemd-kv-"+instance)
	}

	// A release is one line of the image's file, and the data is found again after an absence.
	inContainer(home, "db", "echo precious >/data/row")
	w.deploy(home, files{"units/site.image": "[Image]\nImage=" + two + "\n" + quick})
	w.contains(inContainer(home, "systemd-client", "echo page=$(wget -qO- http://db/)"), "page=2")
	away := w.other(home, hosts[0])
	w.contains(w.fails(home, "move", "db.service", away.Name), "data")

	registry.Stop()
	home.Reboot()
	w.converged(home, 3)
	w.contains(inContainer(home, "db", "cat /data/row"), "precious")
}
