package main

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"steward/testenv"
)

// floorStarts has systemd alone start the units.
func floorStarts(l *lab) {
	gate := l.namedPipe("gate")
	defer gate.Close()
	var names []string
	for _, name := range threeHosts {
		own := numbered(name+"-%d", l.perHost)
		h := l.Boot(name)
		l.installUnits(h, own)
		h.WriteFile("/run/systemd/system/all.target", "[Unit]\nWants="+strings.Join(own, ".service ")+".service\n", 0o644)
		names = append(names, own...)
	}
	l.add(floor, allNew, l.started(l.startTogether(gate, "all.target", l.Hosts()...), names...))

	more := numbered("more-%d", l.samples)
	l.sample(floor, oneMore, func(i int) float64 {
		h := l.Hosts()[i%3]
		l.installUnits(h, more[i:i+1])
		return l.started(l.startTogether(gate, more[i]+".service", h), more[i])
	})
}

// installUnits needs no reload: systemd reads a new unit when it is first named.
func (l *lab) installUnits(h *testenv.Host, names []string) {
	dir, err := os.MkdirTemp(l.Shared, "units")
	l.check(err)
	for _, name := range names {
		l.check(os.WriteFile(filepath.Join(dir, name+".service"), []byte(service(name)), 0o644))
	}
	h.Must("cp", "--recursive", filepath.Join(testenv.SharedDir, filepath.Base(dir))+"/.", "/run/systemd/system")
}

// startTogether starts a unit on the hosts, and returns the time at which it began.
// A shell in each host waits at the gate, so that entering the host is not counted.
func (l *lab) startTogether(gate *os.File, unit string, hosts ...*testenv.Host) time.Time {
	const script = recordScript + ` ready-$HOSTNAME; read -r <` + testenv.SharedDir + `/gate; exec systemctl start --no-block "$0"`
	var shells errgroup.Group
	for _, h := range hosts {
		entered := time.Now()
		shells.Go(func() error {
			_, err := h.Run("bash", "-c", script, unit)
			return err
		})
		l.started(entered, "ready-"+h.Name)
	}
	start := time.Now()
	_, err := gate.WriteString(strings.Repeat("\n", len(hosts)))
	l.check(err)
	l.check(shells.Wait())
	return start
}
