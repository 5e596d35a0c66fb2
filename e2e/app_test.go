package e2e

import (
	"slices"
	"strings"
	"testing"

	"steward/internal/view"
	"steward/testenv"
)

// A shop is examples/app on three hosts. How a release is packed is left to its fields, so that
// one story can be told of archives and of images.
type shop struct {
	*world
	// pack returns the edit that releases a version, and a function that uploads what the edit names.
	pack func(testenv.ShopRelease) (edit files, upload func())
	// missing is what wait must say of version 4 while that is not uploaded.
	missing []string
}

// open boots the hosts, and waits until the repository is live on them.
func (s *shop) open() {
	s.t.Helper()
	s.etcd = s.Etcd()
	s.repo.Stop()
	for _, name := range []string{"a", "b", "c"} {
		h := s.Boot(name)
		h.WriteFile("/usr/sbin/nginx", s.ReadProgram("nginx"), 0o755)
		h.StartSteward("--repo", s.repo.URL, "--etcd-endpoints", s.etcd.URL)
	}
	s.joined(s.Hosts()...)
}

// push commits the edit of a release, and requires that it changes one line.
func (s *shop) push(edit files) (commit string) {
	s.t.Helper()
	commit = s.repo.Push(edit)
	s.contains(s.repo.Git("show", "--shortstat", "--format="), " 1 file changed, 1 insertion(+), 1 deletion(-)")
	return commit
}

// table reads the rows of a table from the database.
func (s *shop) table(name string) []string {
	s.t.Helper()
	return strings.Fields(s.get("http://" + s.host(s.where("db.service")).IP + ":7000/tables/" + name))
}

// hasMigrations requires that the database has had exactly these migrations, once each.
func (s *shop) hasMigrations(want ...string) {
	s.t.Helper()
	if got := s.table("migrations"); !slices.Equal(got, want) {
		s.t.Fatalf("the database has had the migrations %q, want %q", got, want)
	}
}

// awaitReceipts waits until each order has one receipt, and returns how many orders there are.
func (s *shop) awaitReceipts() int {
	s.t.Helper()
	orders := s.table("orders")
	s.Await("the worker has caught up", func() bool { return len(s.table("receipts")) >= len(orders) })
	if receipts := s.table("receipts"); !slices.Equal(receipts, orders) {
		s.t.Fatalf("the %d receipts are not those of the %d orders", len(receipts), len(orders))
	}
	return len(orders)
}

// releaseUnderLoad releases a good version, one whose migration fails, and one that has not been uploaded.
func (s *shop) releaseUnderLoad() {
	a := s.host("a")
	database, balancers := s.runs("db.service"), s.runs("balancer.service")
	customers := s.startLoad("POST", "/orders", s.Hosts()...)
	customers.awaitSources("Version 1", 3)

	// The program refuses to start before its migrations, so a replica or worker that did not wait would fail.
	two := s.ShopRelease("2")
	two.Files["migrations/003-refunds"] = "create table refunds\n"
	edit, upload := s.pack(two)
	upload()
	commit := s.push(edit)
	s.contains(a.MustSteward("wait", "--timeout", "2m", commit), "commit "+commit[:7]+" is live")
	customers.awaitSources("Version 2", 3)
	s.hasMigrations("001-orders", "002-receipts", "003-refunds")
	serving := s.runs("shop-w*")

	three := s.ShopRelease("3")
	three.Files["migrations/003-refunds"] = two.Files["migrations/003-refunds"]
	three.Files["migrations/004-coupons"] = "create table orders\n"
	edit, upload = s.pack(three)
	upload()
	commit = s.push(edit)
	s.contains(s.fails(a, "wait", "--timeout", "2m", commit), "commit "+commit[:7]+" failed", "shop-migrate.service failed")
	s.undisturbed("shop-w*", serving)

	four := s.ShopRelease("4")
	four.Files["migrations/003-refunds"] = two.Files["migrations/003-refunds"]
	four.Files["migrations/004-coupons"] = "create table coupons\n"
	edit, _ = s.pack(four)
	commit = s.push(edit)
	s.contains(s.fails(a, "wait", "--timeout", "2m", commit), append(s.missing, "commit "+commit[:7]+" failed")...)
	s.undisturbed("shop-w*", serving)
	s.hasMigrations("001-orders", "002-receipts", "003-refunds")

	if requests, orders := customers.finish(), s.awaitReceipts(); orders != requests {
		s.t.Errorf("%d requests made %d orders", requests, orders)
	}
	if sources := customers.sources("Version"); sources != 6 {
		s.t.Errorf("there were other answers than those of versions 1 and 2: %v", customers.answers)
	}
	s.undisturbed("db.service", database)
	s.undisturbed("balancer.service", balancers)
}

func TestShopIsReleasedUnderLoad(t *testing.T) {
	w := newWorld(t, nil)
	server := w.FileServer()
	first := w.ShopRelease("1").Pack(server)
	first.Publish()
	w.repo.Push(w.ShopUnits(first))
	s := &shop{world: w, missing: []string{server.URL("shop-4.tar.gz"), "404 Not Found"}}
	s.pack = func(release testenv.ShopRelease) (files, func()) {
		archive := release.Pack(server)
		return files{testenv.ShopReleaseFile: archive.Pin(w.repo.Read(testenv.ShopReleaseFile))}, archive.Publish
	}
	s.open()
	s.releaseUnderLoad()

	w.contains(w.host("a").MustSteward("start", "shop-backup.timer"), "shop-backup.service succeeded")
	keeper := w.host(w.where("shop-backup.timer"))
	saved := keeper.Must("sh", "-c", "tar -xOf /var/lib/shop-backup/*.tar orders")
	if !slices.Equal(strings.Fields(saved), s.table("orders")) || keeper.Active("db.service") {
		t.Errorf("the backup on %s has %d orders, and the database is on %s", keeper.Name, len(strings.Fields(saved)), w.where("db.service"))
	}
}

func TestPodmanShopIsReleasedUnderLoadAndOutlivesAHost(t *testing.T) {
	testenv.NeedPodman(t)
	w := newWorld(t, nil)
	registry := w.Registry()
	first := w.ShopRelease("1").Build(registry)
	first.Publish()
	w.repo.Push(w.ShopContainers(first))
	s := &shop{world: w, missing: []string{"cannot pull the image " + registry.Address + "/shop:4", "manifest unknown"}}
	s.pack = func(release testenv.ShopRelease) (files, func()) {
		image := release.Build(registry)
		return files{testenv.ShopImageFile: image.Pin(w.repo.Read(testenv.ShopImageFile))}, image.Publish
	}
	s.open()
	database := w.host(w.where("db.service"))
	if database.Active("shop-worker.service") {
		database.MustSteward("move", "shop-worker.service", w.other(database).Name)
	}
	s.releaseUnderLoad()

	// The commit still names an image that is missing. The worker fails over at the version that it has, without the registry.
	const worker = "shop-worker.service"
	registry.Stop()
	lost := w.host(w.where(worker))
	survivors := []*testenv.Host{database, w.other(database, lost)}
	lost.CutOff()
	customers := w.startLoad("POST", "/orders", survivors...)
	var successor *testenv.Host
	w.Await("the worker runs on another host", func() bool {
		i := slices.IndexFunc(survivors, func(h *testenv.Host) bool { return h.Active(worker) })
		if i >= 0 {
			successor = survivors[i]
		}
		return i >= 0
	})
	if commands := lost.Must("sh", "-c", "cat /proc/[0-9]*/cmdline 2>&1 | tr '\\0' ' '"); strings.Contains(commands, "/shop worker") {
		t.Fatalf("the worker runs on %s, and still on %s", successor.Name, lost.Name)
	}
	w.contains(successor.Must("podman", "inspect", "--format", "{{.ImageName}}", "systemd-shop-worker"), "/shop:2")
	customers.finish()
	s.awaitReceipts()

	lost.Reconnect()
	w.awaitStatus(lost, "the host is back", func(s view.Status) bool { return s.Stale == "" })
	w.runsOn(worker, successor.Name)
	w.contains(database.MustSteward("start", "shop-backup.timer"), "shop-backup.service succeeded")
}
