package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"filippo.io/age"

	"steward/testenv"
)

const (
	pauseReason = "no pushes during the upgrade"
	siteToken   = "the site's token"
	hostsMotd   = "the host's own"
	// ageKey is the identity with which every host decrypts secrets.
	ageKey = testenv.SharedDir + "/age.key"
)

// A tip is the file of a commit that the branch has and the cluster has not accepted.
type tip struct {
	path, text string
	// fault is the file and line at which the commit is rejected. Without one, the pause holds it.
	fault string
}

var (
	heldTip     = tip{path: "units/next.service", text: service()}
	rejectedTip = tip{path: "units/next.service", text: service("Conflict=x-*"), fault: "units/next.service:5"}
)

// upgrade is a cluster on its way from the release to the current build, with what it must keep.
// Its hosts include c, d and e. The units that fail over run on d or e, and c is never cut off.
type upgrade struct {
	*world
	// secret is siteToken, encrypted to ageKey.
	secret string
	tip    tip
	// want is what every host's status must show.
	want remembered
	// before has the units' processes and hashes, as they were after the last intended change.
	before map[string]copyIdentity
	// jobs has the runs of the oneshots, and badStarts those of the versions that failed.
	jobs, badStarts string
}

func newUpgrade(t *testing.T) *upgrade {
	w := newWorld(t, files{"machines/c.yaml": "roles: [edge]\n"})
	w.Release = release
	identity, err := age.GenerateHybridIdentity()
	if err != nil {
		t.Fatal(err)
	}
	err = os.WriteFile(filepath.Join(w.Shared, filepath.Base(ageKey)), []byte(identity.String()+"\n"), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	return &upgrade{world: w, secret: encrypt(t, siteToken, identity.Recipient())}
}

func (u *upgrade) flags() []string {
	return []string{"--repo", u.repo.URL, "--age-identity", ageKey}
}

// startEmbedded starts the release on hosts, of which the first three are servers.
func (u *upgrade) startEmbedded(names ...string) *testenv.Cluster {
	return u.ClusterWith(u.flags(), names...)
}

// startExternal starts the release on hosts that use an external etcd.
func (u *upgrade) startExternal(names ...string) {
	u.etcd = u.Etcd()
	for _, name := range names {
		u.Boot(name).StartSteward(append(u.flags(), "--etcd-endpoints", u.etcd.URL)...)
	}
}

// withVersion gives a unit a version that can be read from its process.
func withVersion(unit, version string) string { return with(unit, "Environment=VERSION="+version) }

// job is a oneshot that records each of its runs.
func job(option string) string {
	return "[Service]\nType=oneshot\nExecStart=/bin/sh -c 'echo %n %H >>/shared/jobs'\n[X-Steward]\n" + option + "\n"
}

// units is the first repository. Much of it is there only to have a part in some unit's hash.
func (u *upgrade) units() files {
	const onPair = "MachineMetadata=pair=yes"
	var names []string
	for _, h := range u.Hosts() {
		names = append(names, h.Name)
	}
	return files{
		"units/x-db.service":    with(exclusiveService, "TimeoutStopSec=1") + "[X-Steward]\nHealthyAfter=0\n" + onPair + "\n",
		"units/x-lock@.service": service("Instances="+strings.Join(names, " "), "MachineMetadata=hostname=%i", "Failover=fenced"),
		"units/x-data.service":  with(service(onPair, "Failover=manual"), "StateDirectory=data"),
		"units/x-web@.service":  service(onPair, "Replicas=2", "Port=8080"),

		// The builds differ in these units' default Failover=.
		"units/x-kv@.service":   with(service("MachineMetadata=hostname=c", "Replicas=1"), "StateDirectory=kv"),
		"units/x-side@.service": service("MachineOf=x-kv@%i.service"),
		"units/x-watch.service": service("MachineOf=x-kv@1.service"),

		"units/x-api.service":   withVersion(service("Global=true"), "1"),
		"units/x-shaky.service": withVersion(service("Global=true"), "good"),
		"units/x-news.service":  withVersion(service("Global=true"), "1"),

		"units/x-setup.service":   job("Global=true"),
		"units/x-migrate.service": job("MachineMetadata=hostname=c"),
		"units/x-nightly.service": job("Global=true"),
		"units/x-nightly.timer":   "[Timer]\nOnActiveSec=1d\n[X-Steward]\nHealthyAfter=0\n",

		"units/x-site.service": with(service("Global=true", "Secrets=secrets/token.age", "Discover=x-web@*.service",
			"Files=files/motd.tmpl:/etc/motd:0640 files/peers.tmpl:/etc/site/peers files/site.conf:/etc/site/site.conf"), "ExecReload=/bin/true"),
		"units/x-site.service.d/nice.conf": "[Service]\nNice=1\n",
		"roles/edge.yaml":                  "units:\n  x-site.service:\n    Service: {Environment: [EDGE=yes]}\n",
		"secrets/token.age":                u.secret,
		"files/motd.tmpl":                  "welcome to {{.Machine}}\n",
		"files/peers.tmpl":                 "{{join \" \" .Addresses}}\n",
		"files/site.conf":                  "workers 4\n",
	}
}

// fill has the release run and store one of everything.
func (u *upgrade) fill(tip tip) {
	c := u.host("c")
	u.tip = tip
	for _, h := range u.Hosts() {
		u.runsInstalledBuild(h)
		u.awaitSeen(h, "every host has joined", func(s seenStatus) error { return s.allAlive(len(u.Hosts())) })
		h.WriteFile("/etc/motd", hostsMotd+"\n", 0o644)
	}

	// e joins the pair only after the first plan, so the pair's units all start on d.
	c.MustSteward("meta", "set", "d", "pair=yes")
	u.deploy(c, u.units())
	c.MustSteward("meta", "set", "e", "pair=yes")
	c.MustSteward("meta", "set", "c", "load=low", "--ttl", "1h")
	c.MustSteward("meta", "unset", "c", "arch")
	u.want.expires = u.seen(c).expiry("c", "load")

	u.quarantine("bad")
	u.beginRollout()
	u.pause("c")

	u.jobs = u.jobRuns()
	if got, want := strings.Count(u.jobs, "x-"), len(u.Hosts())+1; got != want {
		u.t.Fatalf("the oneshots ran %d times, want %d: %s", got, want, u.jobs)
	}
	u.intact("*")
}

// quarantine pushes a version of x-shaky that fails, and waits until it is rolled back.
func (u *upgrade) quarantine(version string) {
	c := u.host("c")
	crashing := fmt.Sprintf("[Service]\nExecStart=/bin/sh -c 'echo %s %%H >>/shared/bad-starts; exit 3'\n"+
		"Restart=always\nRestartSec=200ms\n[X-Steward]\nGlobal=true\n", version)
	commit := u.repo.Push(files{"units/x-shaky.service": crashing})
	c.MustSteward("sync")
	u.awaitSeen(c, "x-shaky is rolled back", func(s seenStatus) error {
		failure := s.rollout("x-shaky.service").Failure
		if failure.Commit != commit || !failure.RolledBack {
			return fmt.Errorf("its failure is %+v", failure)
		}
		u.want.quarantine = failure
		return nil
	})
	u.contains(u.want.quarantine.Reason, "exit-code")
	u.awaitVersion("x-shaky.service", "good", len(u.Hosts()))
	u.badStarts = u.history(c, "bad-starts")
}

// beginRollout takes x-api's second version as far as one healthy copy and one on trial. The rollout
// stays there until [upgrade.finish], since only the first host passes the health check.
func (u *upgrade) beginRollout() {
	gated := service("Global=true", "MaxUnavailable=1", "HealthCheck=test -e /etc/api-ready", "HealthDeadline=1h")
	u.repo.Push(files{"units/x-api.service": withVersion(gated, "2")})
	u.host("c").MustSteward("sync")
	canary := u.awaitVersion("x-api.service", "2", 1)[0]
	canary.WriteFile("/etc/api-ready", "", 0o644)
	u.awaitVersion("x-api.service", "2", 2)
}

// pause pauses the cluster through a host, and pushes the tip on top of the accepted commit.
func (u *upgrade) pause(through string) {
	h := u.host(through)
	h.MustSteward("pause", "--reason", pauseReason, "--for", "2h")
	u.want.pause = u.seen(h).Pause
	u.want.accepted = u.repo.Head()
	u.want.announced = u.repo.Push(files{u.tip.path: u.tip.text})
	u.want.fault = u.tip.fault
	_, _ = h.Steward("sync") // It may fail, since the commit is refused.
}

// dropTip takes the refused commit's file away again.
func (u *upgrade) dropTip() { u.repo.Remove(u.tip.path) }

// upgrade moves hosts to the current build, one at a time.
func (u *upgrade) upgrade(names ...string) {
	for _, name := range names {
		u.t.Logf("upgrading %s", name)
		h := u.host(name)
		h.InstallUpgrade()
		h.RestartSteward()
		u.runsInstalledBuild(h)
		u.intact()
	}
}

// leadFrom sees to it that one of these hosts leads, by stopping stewardd on the others for a moment.
func (u *upgrade) leadFrom(names ...string) {
	u.t.Logf("having one of %v lead", names)
	h := u.host(names[0])
	leads := func(s seenStatus) error {
		if !slices.Contains(names, s.Leader) {
			return fmt.Errorf("the leader is %q", s.Leader)
		}
		return nil
	}
	if leads(u.seen(h)) == nil {
		return
	}
	others := slices.DeleteFunc(u.Hosts(), func(h *testenv.Host) bool { return slices.Contains(names, h.Name) })
	for _, other := range others {
		other.StopSteward()
	}
	u.awaitSeen(h, "the leadership has passed", leads)
	for _, other := range others {
		other.StartSteward()
	}
	u.intact()
}

// failOver cuts off the host that has the fenced unit and the replicas, until the other has them.
func (u *upgrade) failOver(from, to string) {
	u.t.Logf("failing over from %s to %s", from, to)
	lost, heir := u.host(from), u.host(to)
	u.runsOn("x-db.service", from)
	grants := u.grants()

	lost.CutOff()
	u.Await("the replicas run on "+to, func() bool { return len(heir.ActiveUnits("x-web@*")) == 2 })
	u.Await("x-db has started again", func() bool { return len(u.grants()) > len(grants) })
	u.runsOn("x-db.service", to)
	last, next := grants[len(grants)-1], u.grants()[len(grants)]
	if next.host != to || next.token <= last.token {
		u.t.Fatalf("x-db's grant %+v was followed by %+v", last, next)
	}

	lost.Reconnect()
	u.Await("the replicas have left "+from, func() bool { return len(lost.ActiveUnits("x-web@*")) == 0 })
	u.intact(append(fencedOn(from), "x-db.service on *", "x-web@* on *")...)
}

// writeMetadataFrom has each host add a short-lived value to the record that holds c's lasting ones,
// and waits until the leader has removed them again.
func (u *upgrade) writeMetadataFrom(names ...string) {
	for _, name := range names {
		u.host(name).MustSteward("meta", "set", "c", "from-"+name+"=yes", "--ttl", "1s")
	}
	u.intact()
}

// pushBetweenPauses resumes, rolls a change out to every host, and pauses again through a host.
func (u *upgrade) pushBetweenPauses(through string) {
	u.t.Log("pushing")
	h := u.host(through)
	u.dropTip()
	u.repo.Push(files{"units/x-news.service": withVersion(service("Global=true"), "2")})
	_, _ = h.Steward("sync") // The pause holds the commit.
	h.MustSteward("resume")
	u.awaitVersion("x-news.service", "2", len(u.Hosts()))
	u.pause(through)
	u.intact("x-news.service on *")
}

// finish ends all that the release left open, which shows that it was still in working order.
func (u *upgrade) finish() {
	u.t.Log("finishing")
	c := u.host("c")
	mayChange := []string{"x-site.service on *"}
	for _, h := range u.Hosts() {
		if u.version(h, "x-api.service") == "1" {
			mayChange = append(mayChange, "x-api.service on "+h.Name)
		}
	}
	for _, h := range u.Hosts() {
		u.siteIsServed(h)
		h.WriteFile("/etc/api-ready", "", 0o644)
	}
	u.awaitVersion("x-api.service", "2", len(u.Hosts()))

	commit := u.repo.Remove(u.tip.path, "units/x-site.service", "units/x-site.service.d", "roles/edge.yaml")
	_, _ = c.Steward("sync") // The pause holds the commit.
	c.MustSteward("resume")
	c.MustSteward("wait", "--timeout", "2m", commit)
	for _, h := range u.Hosts() {
		u.Await(h.Name+" has its own /etc/motd back, and no shipped file", func() bool {
			motd, _ := h.ReadFile("/etc/motd")
			_, err := h.ReadFile("/etc/site/site.conf")
			return motd == hostsMotd+"\n" && errors.Is(err, fs.ErrNotExist)
		})
	}

	u.undisturbedBut(mayChange...)
}

// A grant is one start of x-db.
type grant struct {
	host  string
	token int64
}

// grants lists x-db's starts, and fails the test if two of its runs have overlapped.
func (u *upgrade) grants() []grant {
	var grants []grant
	history := u.history(u.host("c"), "x-db.service")
	for start := range strings.SplitSeq(history, ", ") {
		host, number, _ := strings.Cut(start, " ")
		token, err := strconv.ParseInt(number, 10, 64)
		if err != nil {
			u.t.Fatalf("x-db did %q", history)
		}
		grants = append(grants, grant{host, token})
	}
	return grants
}
