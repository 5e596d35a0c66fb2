package main

import "fmt"

// observer is the host where the demo runs the CLI. It stays up throughout.
const observer = "web-2"

func (d *demo) steward(args ...string) string {
	return d.cluster.Host(observer).MustSteward(args...)
}

// showStatus waits until the last push is live, which includes its copies' staying healthy for a while.
func (d *demo) showStatus() {
	d.steward("wait", d.repo.Head())
	d.show("status", d.steward("status"))
	fmt.Fprintln(d.out)
}

// show prints a command of stewardd's with its output.
func (d *demo) show(command, output string) {
	fmt.Fprintf(d.out, "%s$ stewardd %s\n%s\n", observer, command, output)
}
