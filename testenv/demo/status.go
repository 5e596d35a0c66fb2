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
	fmt.Fprintf(d.out, "%s$ stewardd status\n%s\n\n", observer, d.steward("status"))
}
