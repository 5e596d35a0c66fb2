package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// observer is the host where the demo runs the CLI. It stays up throughout.
const observer = "web-2"

func (d *demo) steward(args ...string) string {
	return d.cluster.Host(observer).MustSteward(args...)
}

// show prints a command and its output.
func (d *demo) show(args ...string) {
	fmt.Fprintf(d.out, "%s$ stewardd %s\n%s\n\n", observer, strings.Join(args, " "), d.steward(args...))
}

func (d *demo) showStatus(commit string) {
	d.steward("wait", commit)
	d.show("status")
}

// statusShowsFailover fails until steward reports what systemd already has.
func (d *demo) statusShowsFailover() error {
	out, err := d.cluster.Host(observer).Steward("status", "--format", "json")
	if err != nil {
		return err
	}
	type unitCopy struct{ Unit, Machine, Active string }
	var status struct{ Units []unitCopy }
	if err := json.Unmarshal([]byte(out), &status); err != nil {
		return err
	}
	for _, unit := range replicas {
		for _, host := range d.cluster.Where(unit) {
			if !slices.Contains(status.Units, unitCopy{unit, host, "active"}) {
				return fmt.Errorf("%s is not shown as active on %s", unit, host)
			}
		}
	}
	return nil
}
