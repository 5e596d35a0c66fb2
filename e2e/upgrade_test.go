package e2e

import (
	"errors"
	"slices"
	"testing"
)

// These tests hold the current build to what a release has stored and started. They import none of
// steward's packages, since they must stay as they are while everything behind the commands changes.

// release is the commit that the hosts start on. scripts/setup builds it.
const release = "5ebbed7"

func TestUpgradeServersFirst(t *testing.T) {
	u := newUpgrade(t)
	u.startEmbedded("a", "b", "c", "d", "e")
	u.fill(heldTip)

	u.upgrade("a", "b", "c", "d")

	// A new server leads d, which is new, and e, which is old.
	u.leadFrom("a", "b", "c")
	u.failOver("d", "e")
	u.failOver("e", "d")
	u.writeMetadataFrom("d", "e")
	u.pushBetweenPauses("e")

	u.upgrade("e")
	u.finish()
}

func TestUpgradeServersLast(t *testing.T) {
	u := newUpgrade(t)
	u.startEmbedded("a", "b", "c", "d", "e")
	u.fill(rejectedTip)

	u.upgrade("d")

	// An old server leads d, which is new, and e, which is old.
	u.leadFrom("a", "b", "c")
	u.failOver("d", "e")
	u.failOver("e", "d")
	u.writeMetadataFrom("d", "e")
	u.pushBetweenPauses("e")

	u.upgrade("e", "a", "b", "c")
	u.finish()
}

// In the middle of an upgrade the leadership can return to the release, which must then carry on
// from what the current build wrote. With an external etcd, the test can choose who leads.
func TestUpgradeWithLeadersOfBothBuildsInTurn(t *testing.T) {
	u := newUpgrade(t)
	u.startExternal("c", "d", "e")
	u.fill(rejectedTip)
	u.upgrade("d")

	u.leadFrom("d")
	u.dropTip()
	u.host("d").MustSteward("resume")
	u.quarantine("worse")
	u.pause("d")
	u.intact("x-shaky.service on *")

	u.leadFrom("e")
	u.pushBetweenPauses("e")

	u.leadFrom("d")
	u.finish()
}

func TestUpgradeRestoresASnapshotOfTheRelease(t *testing.T) {
	u := newUpgrade(t)
	cluster := u.startEmbedded("c", "d", "e")
	u.fill(heldTip)
	c := u.host("c")
	c.MustSteward("snapshot", "/var/backup.db")

	for _, h := range u.Hosts() {
		h.StopSteward()
		h.Must("rm", "-r", "/var/lib/steward/etcd")
		h.InstallUpgrade()
	}
	c.MustSteward(slices.Concat([]string{"restore", "/var/backup.db"}, cluster.Flags)...)
	for _, h := range u.Hosts() {
		h.StartSteward()
	}

	// Fenced units may have stopped while there was no store, and then wait for the end of the recovery.
	u.awaitSeen(c, "every host is back", func(s seenStatus) error {
		return errors.Join(s.allAlive(len(u.Hosts())), u.want.shownBy(s))
	})
	c.MustSteward("resume", "recovery")
	u.intact(fencedOn("*")...)
	u.finish()
}

func TestUpgradeByRebootWithoutEtcdOrGit(t *testing.T) {
	u := newUpgrade(t)
	u.startExternal("c", "d", "e")
	u.fill(heldTip)
	d := u.host("d")

	u.etcd.Freeze()
	u.repo.Stop()
	d.Must("rm", "-r", "/var/lib/steward/git") // The clone would make up for content that cannot be read.
	d.InstallUpgrade()
	d.PowerOff()
	d.PowerOn()

	// d was trying x-api's second version, and x-shaky's accepted version is quarantined.
	u.Await("d runs its saved assignment", func() bool {
		return u.version(d, "x-api.service") == "2" && u.version(d, "x-shaky.service") == "good" &&
			d.Active("x-data.service") && d.Active("x-site.service")
	})
	u.runsInstalledBuild(d)
	u.siteIsServed(d)
	u.runsOn("x-db.service", "")
	site := u.runs("x-site.service")
	u.Await("every lease has run out", func() bool { return len(u.runs("x-lock@*")) == 0 })

	u.repo.Start()
	u.etcd.Thaw()
	u.jobs += ", x-setup.service d" // A global oneshot runs once in each boot.
	u.intact(append(fencedOn("*"), "* on d")...)
	u.undisturbed("x-site.service", site)
	u.finish()
}
