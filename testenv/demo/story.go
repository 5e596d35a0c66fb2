package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"steward/testenv"
)

var replicas = []string{"app@1.service", "app@2.service", "app@3.service"}

// A demo judges each step by what the hosts' systemd says, not by what steward says.
type demo struct {
	t       testenv.TB
	out     io.Writer
	env     *testenv.Env
	repo    *testenv.Repo
	cluster *testenv.Cluster
	pageURL string
	// downloads has the shop's releases.
	downloads *testenv.FileServer
}

func (d *demo) play(example string) {
	d.env = testenv.New(d.t)
	d.repo = d.env.Repo()
	d.deploy(example)
	d.moveScheduler()
	d.openShop()
	d.release()
	d.rollBack()
	d.losePower()
}

func (d *demo) deploy(example string) {
	d.check(os.CopyFS(d.repo.Dir, os.DirFS(example)))
	d.commit("Deploy the example")
	d.repo.Git("push")
	token := rand.Text()
	flags := append(d.pageFlags(token), "--repo", d.repo.URL)
	d.step("Boot web-1, web-2 and db-1, and deploy a copy of examples/repo", "every unit runs", func() {
		d.cluster = d.env.ClusterWith(flags, "web-1", "web-2", "db-1")
		d.awaitOn("agent.service", "web-1", "web-2", "db-1")
		d.awaitOn("frontend.service", "web-1", "web-2")
		d.awaitOn("scheduler.service", "web-1")
		d.awaitOneCopy("cleanup.timer")
		d.awaitOneCopy(replicas...)
	})
	d.forwardPage(token)
	fmt.Fprintf(d.out, "Watch the rest in a browser, at %s\n\n", d.pageURL)
	d.showStatus()
}

func (d *demo) moveScheduler() {
	for path, value := range map[string]string{"machines/web-1.yaml": "no", "machines/web-2.yaml": "yes"} {
		d.write(map[string]string{path: withScheduler(d.repo.Read(path), value)})
	}
	d.commit("Move the scheduler to web-2")
	d.step("Push a metadata change: scheduler=yes goes from web-1 to web-2", "scheduler.service has moved to web-2", func() {
		d.repo.Git("push")
		d.steward("sync")
		d.awaitOn("scheduler.service", "web-2")
	})
	d.showStatus()
}

func (d *demo) losePower() {
	lost := d.cluster.Host("web-1")
	orphans := strings.Join(lost.ActiveUnits("*@*.service"), " and ")
	d.step("Cut the power of web-1, which runs "+orphans, "all replicas run on the other hosts", func() {
		lost.PowerOff()
		d.awaitOneCopy(replicas...)
		d.awaitOneCopy(shopReplicas...)
	})
	d.showStatus()
}

// write writes files in the work tree, by path.
func (d *demo) write(files map[string]string) {
	for name, content := range files {
		path := filepath.Join(d.repo.Dir, name)
		d.check(os.MkdirAll(filepath.Dir(path), 0o755))
		d.check(os.WriteFile(path, []byte(content), 0o644))
	}
}

func (d *demo) commit(subject string) {
	d.repo.Git("add", "--all")
	d.repo.Git("commit", "--message", subject)
}

func (d *demo) check(err error) {
	if err != nil {
		d.t.Fatalf("%v", err)
	}
}

// step times do, whose result is outcome.
func (d *demo) step(title, outcome string, do func()) {
	fmt.Fprintf(d.out, "== %s\n", title)
	start := time.Now()
	do()
	fmt.Fprintf(d.out, "After %.2f s, %s.\n\n", time.Since(start).Seconds(), outcome)
}

func (d *demo) awaitOn(unit string, hosts ...string) {
	d.env.Await(fmt.Sprintf("%s runs on %v alone", unit, hosts), func() bool { return slices.Equal(d.cluster.Where(unit), hosts) })
}

func (d *demo) awaitOneCopy(units ...string) {
	for _, unit := range units {
		d.env.Await(unit+" runs on one host", func() bool { return len(d.cluster.Where(unit)) == 1 })
	}
}

var schedulerSetting = regexp.MustCompile(`(?m)^([^#\n]*\bscheduler: *"?)(yes|no)`)

func withScheduler(overlay, value string) string {
	return schedulerSetting.ReplaceAllString(overlay, "${1}"+value)
}
