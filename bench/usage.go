package main

import (
	"os"
	"strconv"
	"strings"
	"time"

	"steward/testenv"
)

// stewardUnits hold all of steward's own processes.
var stewardUnits = []string{testenv.StewardUnit, "steward-guard.service"}

func (l *lab) read(h *testenv.Host, path string) string {
	text, err := h.ReadFile(path)
	l.check(err)
	return text
}

func (l *lab) number(text string) float64 {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	l.check(err)
	return value
}

// field returns the number on the line that starts with the word name.
func (l *lab) field(text, name string) float64 {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == name {
			return l.number(words[1])
		}
	}
	l.t.Fatalf("there is no %q in:\n%s", name, text)
	return 0
}

func cgroupFile(unit, name string) string { return "/sys/fs/cgroup/system.slice/" + unit + "/" + name }

// cpu returns the seconds of processor time that the units have had.
func (l *lab) cpu(h *testenv.Host, units ...string) (total float64) {
	for _, unit := range units {
		total += l.field(l.read(h, cgroupFile(unit, "cpu.stat")), "usage_usec") / 1e6
	}
	return total
}

// anonymousMemory returns the bytes of heap, stacks and other private data that the units'
// processes hold, less any workload among them. It leaves out mapped files, such as the program
// itself, because the kernel can take those pages back whenever it needs them.
func (l *lab) anonymousMemory(h *testenv.Host, units ...string) (total float64) {
	for _, unit := range units {
		// The kernel gives process IDs as the reader counts them, not as the host does.
		for pid := range strings.FieldsSeq(l.read(h, cgroupFile(unit, "cgroup.procs"))) {
			name, err := os.ReadFile("/proc/" + pid + "/comm")
			l.check(err)
			if string(name) != "sleep\n" {
				memory, err := os.ReadFile("/proc/" + pid + "/smaps_rollup")
				l.check(err)
				total += l.field(string(memory), "Anonymous:") * 1024
			}
		}
	}
	return total
}

func (l *lab) packetsSent(h *testenv.Host) float64 {
	return l.number(l.read(h, "/sys/class/net/eth0/statistics/tx_packets"))
}

// measureIdle watches the units on every host, after a third of that time for them to settle.
// The first three hosts are the servers.
func (l *lab) measureIdle(who subject, units ...string) {
	time.Sleep(l.idle / 3)
	hosts, start := l.Hosts(), time.Now()
	used := make([]float64, len(hosts))
	for i, h := range hosts {
		used[i] = -l.cpu(h, units...)
	}
	time.Sleep(l.idle)
	elapsed := time.Since(start).Seconds()
	for i, h := range hosts {
		used[i] = (used[i] + l.cpu(h, units...)) / elapsed
	}
	var memory []float64
	for _, h := range hosts {
		memory = append(memory, l.anonymousMemory(h, units...))
	}
	l.add(who, serverCPU, used[:3]...)
	l.add(who, clientCPU, used[3:]...)
	l.add(who, serverMemory, memory[:3]...)
	l.add(who, clientMemory, memory[3:]...)
}
