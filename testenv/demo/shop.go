package main

import (
	"fmt"
	"io"
	"strings"

	"steward/testenv"
)

var shopReplicas = []string{"shop-web@1.service", "shop-web@2.service", "shop-web@3.service"}

// openShop adds examples/app to the repository.
func (d *demo) openShop() {
	for _, h := range d.cluster.Hosts {
		h.WriteFile("/usr/sbin/nginx", d.env.ReadProgram("nginx"), 0o755)
	}
	d.downloads = d.env.FileServer()
	archive := d.env.ShopRelease("1").Pack(d.downloads)
	archive.Publish()
	d.write(d.env.ShopUnits(archive))
	// Units with data wait for a machine that is lost, and web-1 is going to be.
	d.write(map[string]string{
		"units/db.service.d/machine.conf":          "[X-Steward]\nMachineID=db-1\n",
		"units/shop-backup.service.d/machine.conf": "[X-Steward]\nMachineID=web-2\n",
	})
	d.commit("Open the shop")
	d.step("Push examples/app: a database, a migration, three replicas, a worker, a backup and a balancer", "the shop takes orders", func() {
		d.repo.Git("push")
		d.steward("wait", d.repo.Head())
		d.awaitVersion("1")
	})
}

func (d *demo) release() {
	next := d.env.ShopRelease("2")
	next.Files["migrations/003-refunds"] = "create table refunds\n"
	d.commitRelease(next)
	d.step("Release version 2, by changing one line", "its migration has run and every replica serves it", func() {
		d.showChange()
		d.repo.Git("push")
		d.show("wait", d.steward("wait", d.repo.Head()))
		d.awaitVersion("2")
	})
}

func (d *demo) rollBack() {
	broken := d.env.ShopRelease("3")
	broken.Files["confirmation.txt"] = "Version 3 has a typo: {{.Replica\n"
	d.commitRelease(broken)
	d.step("Release version 3, which crashes", "one replica has tried it and gone back, and all serve version 2", func() {
		d.showChange()
		d.repo.Git("push")
		verdict, err := d.cluster.Host(observer).Steward("wait", d.repo.Head())
		if err == nil {
			d.t.Fatalf("the broken release is live:\n%s", verdict)
		}
		d.show("wait", verdict)
		d.awaitVersion("2")
	})
	d.repo.Git("revert", "--no-edit", "HEAD")
	d.step("Revert that commit", "Git and the cluster agree again", func() {
		d.repo.Git("push")
		d.show("wait", d.steward("wait", d.repo.Head()))
	})
}

// commitRelease uploads a release, and commits the line that names it.
func (d *demo) commitRelease(release testenv.ShopRelease) {
	archive := release.Pack(d.downloads)
	archive.Publish()
	d.write(map[string]string{testenv.ShopReleaseFile: archive.Pin(d.repo.Read(testenv.ShopReleaseFile))})
	d.commit("Release version " + release.Version)
}

// showChange prints the Artifact= lines that the last commit removes and adds.
func (d *demo) showChange() {
	for line := range strings.SplitSeq(d.repo.Git("show", "--format="), "\n") {
		if strings.HasPrefix(line, "-Artifact=") || strings.HasPrefix(line, "+Artifact=") {
			fmt.Fprintln(d.out, line)
		}
	}
}

// awaitVersion orders through the balancer until each replica has answered with a version.
func (d *demo) awaitVersion(version string) {
	answers := map[string]bool{}
	d.env.Await("every replica serves version "+version, func() bool {
		if answer := d.order(); strings.HasPrefix(answer, "Version "+version+" ") {
			answers[answer] = true
		}
		return len(answers) == len(shopReplicas)
	})
	fmt.Fprintf(d.out, "$ curl -X POST %s\n%s", d.ordersURL(), d.order())
}

func (d *demo) ordersURL() string { return "http://" + d.cluster.Host(observer).IP + ":8000/orders" }

func (d *demo) order() (answer string) {
	response, err := d.env.HTTPClient().Post(d.ordersURL(), "", nil)
	d.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	d.check(err)
	return string(body)
}
