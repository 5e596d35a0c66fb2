package e2e

import (
	"strings"
	"testing"
)

// The release placed units with no regard to their ties, and started handlers.
func TestUpgradeLeavesUnitsThatRunWellApartFromTheirTies(t *testing.T) {
	u := newUpgrade(t)
	u.startExternal("c", "d")
	c, d := u.host("c"), u.host("d")
	u.awaitSeen(c, "both hosts have joined", func(s seenStatus) error { return s.allAlive(2) })

	// Each unit is first held to a host by an option, which a second commit drops.
	units := func(onC, onD string) files {
		return files{
			"units/srv-data.mount":     dataMount + onC + "\n",
			"units/x-db.service":       service(onC),
			"units/x-base.service":     service("Global=true", "Role=edge"),
			"units/x-page.service":     handler("pages") + onC + "\n",
			"units/x-fallback.service": service(onC),
			"units/x-team.slice":       "[Slice]\nTasksMax=123\n[X-Steward]\nHealthyAfter=0\n" + onC + "\n",
			"units/x-alert@.service":   handler("pages"),
			"units/x-files.service":    linked(with(service(onD), "Slice=x-team.slice"), "RequiresMountsFor=/srv/data", "OnFailure=x-page.service x-alert@%n.service"),
			"units/x-joins.service":    linked(service("Global=true"), "JoinsNamespaceOf=x-base.service"),
			"units/x-main.service":     linked(service(onD), "OnFailure=x-fallback.service"),
		}
	}
	u.deploy(c, units("MachineMetadata=hostname=c", "MachineMetadata=hostname=d"))
	u.deploy(c, units("", ""))
	broken := linked(service("HealthDeadline=1s"), "Requires=x-db.service")
	u.repo.Push(files{"units/x-broken.service": broken})
	c.MustSteward("sync")
	u.Await("x-broken fails on d", func() bool { return strings.Contains(d.Journal("stewardd.service"), "x-broken.service") })
	before, pages := u.runs("x-*.service"), u.history(c, "pages")

	for _, h := range u.Hosts() {
		h.InstallUpgrade()
		h.RestartSteward()
		u.runsInstalledBuild(h)
	}
	u.awaitOn("x-broken.service", "c")
	c.MustSteward("wait", "--strict", "--timeout", "2m", u.repo.Head())
	before["x-broken.service on c"] = u.runs("x-broken.service")["x-broken.service on c"]
	u.undisturbed("x-*.service", before)
	u.runsOn("srv-data.mount", "c")
	u.contains(c.MustSteward("status"), "it stays on d while it runs well", "RequiresMountsFor= at units/x-files.service:2")
	u.contains(d.Must("systemctl", "show", "-P", "TasksMax", "x-team.slice"), "123")
	u.contains(d.Must("systemctl", "show", "-P", "LoadState", "x-page.service"), "loaded")
	u.contains(d.Must("systemctl", "show", "-P", "LoadState", "x-alert@x-files.service.service"), "loaded")

	c.MustSteward("move", "x-files.service", "c")
	u.awaitOn("x-files.service", "c")
	if now := u.history(c, "pages"); now != pages {
		t.Fatalf("a handler has run: before %q, and now %q", pages, now)
	}
}
