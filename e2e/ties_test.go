package e2e

import (
	"strings"
	"testing"
)

const dataMount = "[Mount]\nWhat=tmpfs\nWhere=/srv/data\nType=tmpfs\n[X-Steward]\nHealthyAfter=0\n"

// linked adds lines to a unit's [Unit] section.
func linked(unit string, lines ...string) string {
	return "[Unit]\n" + strings.Join(lines, "\n") + "\n" + unit
}

// handler is a oneshot that appends its name and its host to a file in the shared folder.
func handler(file string) string {
	return "[Service]\nType=oneshot\nExecStart=/bin/sh -c 'echo %n %H >>/shared/" + file + "'\n[X-Steward]\nHealthyAfter=0\n"
}

func TestTiedUnitsShareAMachineAndRivalsDoNot(t *testing.T) {
	w := newWorld(t, files{
		"units/srv-data.mount": dataMount,
		"units/db.service":     service(),
		"units/app.service":    linked(with(service(), "ExecStartPre=/bin/mountpoint /srv/data"), "RequiresMountsFor=/srv/data", "Requires=db.service", "After=db.service"),
		"units/one.service":    service("PlacementMetadata=hostname=a"),
		"units/two.service":    service("PlacementMetadata=hostname=a"),
	})
	a := w.external(w.Etcd(), "a", "b")[0]
	home := w.where("db.service")
	w.runsOn("app.service", home)
	w.runsOn("srv-data.mount", home)
	w.contains(a.MustSteward("why", "app.service"), "it goes with db.service (Requires= at units/app.service:3)")

	other := w.other(w.host(home)).Name
	a.MustSteward("move", "db.service", other)
	for _, unit := range []string{"app.service", "db.service", "srv-data.mount"} {
		w.awaitOn(unit, other)
	}
	w.converged(a, 2)

	// The unit that gains the line restarts only once its rival has left.
	w.deploy(a, files{"units/one.service": linked(service(), "Conflicts=two.service"), "units/two.service": service()})
	w.runsOn("one.service", "a")
	w.runsOn("two.service", "b")
	w.contains(a.MustSteward("why", "two.service"), "conflicts with one.service (Conflicts= at units/one.service:2)")
}

func TestHandlersAndSlicesAreWhereTheyAreNeeded(t *testing.T) {
	w := newWorld(t, files{
		"units/db.service":     linked(with(service("PlacementMetadata=hostname=b"), "Slice=team.slice"), "OnFailure=page.service"),
		"units/web@.service":   linked(service("Replicas=2"), "OnFailure=alert@%n.service"),
		"units/agent@.service": linked(service("Global=true"), "OnFailure=alert@%n.service"),
		"units/page.service":   handler("pages"),
		"units/alert@.service": handler("pages"),
	})
	hosts := w.external(w.Etcd(), "a", "b")
	a, b := hosts[0], hosts[1]
	before := w.runs("db.service")

	w.deploy(a, files{"units/team.slice": "[Slice]\nTasksMax=123\n[X-Steward]\nHealthyAfter=0\n"})
	w.contains(b.Must("systemctl", "show", "-P", "TasksMax", "team.slice"), "123")
	w.runsOn("team.slice", "b")
	w.undisturbed("db.service", before)
	w.contains(a.MustSteward("why", "page.service"), "belongs on b", "wherever a unit needs it: db.service")
	if pages := w.history(a, "pages"); pages != "" {
		t.Fatalf("handlers ran with no failure: %s", pages)
	}

	var want []string
	for _, failure := range []struct{ unit, handler string }{
		{"db.service", "page.service"}, {"web@1.service", "alert@web@1.service.service"}, {"agent@a.service", "alert@agent@a.service.service"},
	} {
		on := w.where(failure.unit)
		w.host(on).Must("systemctl", "kill", "--signal=KILL", failure.unit)
		want = append(want, failure.handler+" "+on)
		w.Await(failure.handler+" has run", func() bool { return w.history(a, "pages") == strings.Join(want, ", ") })
	}

	w.deploy(a, files{"units/db.service": linked(with(service("MachineMetadata=hostname=a"), "Slice=team.slice"), "OnFailure=page.service")})
	w.contains(a.Must("systemctl", "show", "-P", "LoadState", "page.service"), "loaded")
	w.contains(b.Must("systemctl", "show", "-P", "LoadState", "page.service"), "not-found")
	if pages := w.history(a, "pages"); pages != strings.Join(want, ", ") {
		t.Fatalf("a handler ran for a move: %s", pages)
	}
}

func TestARequiredUnitThatIsOnlyLoadedStopsNoDependent(t *testing.T) {
	web := linked(service(), "Requires=db.service", "After=db.service")
	w := newWorld(t, files{"units/db.service": service(), "units/web.service": web})
	a := w.lone()
	before := w.runs("*b.service")

	held := w.repo.Push(files{"units/db.service": service("State=loaded")})
	w.contains(w.fails(a, "wait", held), "held", "web.service (systemd would stop it along with db.service")
	w.undisturbed("*b.service", before)

	w.deploy(a, files{"units/web.service": service()})
	w.runsOn("web.service", "a")
	w.runsOn("db.service", "")
}

// A fenced mount is installed only once the guard runs, and systemd knows no dependency on it before that.
func TestAServiceDoesNotStartBeforeItsMountIsInstalled(t *testing.T) {
	w := newWorld(t, files{
		"units/var-lib-db.mount": strings.ReplaceAll(dataMount, "/srv/data", "/var/lib/db"),
		"units/db.service":       with(service(), "StateDirectory=db", "ExecStartPre=/bin/sh -c 'mountpoint /var/lib/db >>/shared/starts; true'"),
		"units/web.service":      linked(service("Failover=immediate"), "Requires=db.service", "After=db.service"),
	})
	a := w.external(w.Etcd(), "a")[0]
	if starts := w.history(a, "starts"); starts != "/var/lib/db is a mountpoint" {
		t.Fatalf("at the starts of db.service: %s", starts)
	}
}
