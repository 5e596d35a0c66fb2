package main

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"steward/testenv"
)

const (
	oldCommits, unitFiles, runningUnits = 5000, 2000, 100

	firstStart = "First start, until all units run"
	oneFile    = "A one-file commit, until its unit runs"

	pushTime   = "Fetch time"
	memory     = "Anonymous memory"
	disk       = "Disk"
	goroutines = "Goroutines"

	early, late, growth = ", early", ", late", ", late to early"
	// flat is the most growth that counts as none.
	flat = 1.25

	metricsPort = ":9300"
)

func historyTable(o options) table {
	t := table{
		title: fmt.Sprintf("%d commits, %d unit files", oldCommits, unitFiles),
		rows: []row{
			{what: firstStart, scale: seconds, target: target{most: 5}},
			{what: oneFile, scale: milliseconds, target: target{most: 0.3}},
		},
		method: fmt.Sprintf("- One host. %d of the units run; the rest have `State=inactive`.\n"+
			"- The first start runs from `systemctl start stewardd`, with no clone and no store.\n"+
			"- Then come %d pushes, each an edit of one file. Fetch time is that of `POST /v1/sync`, which also checks the commit, over the first and the last tenth of them. The other figures are taken after those tenths. Disk is all of the state directory.",
			runningUnits, o.pushes),
	}
	for _, r := range []row{{what: pushTime, scale: milliseconds}, {what: memory, scale: mebibytes}, {what: disk, scale: mebibytes}, {what: goroutines, scale: count}} {
		t.rows = append(t.rows,
			row{what: r.what + early, scale: r.scale}, row{what: r.what + late, scale: r.scale},
			row{what: r.what + growth, scale: times, target: target{most: flat}})
	}
	return t
}

// revision is what the commit with this number writes. Commits go through the files in turn.
func revision(commit int) (name, path, text string) {
	file := commit % unitFiles
	name = fmt.Sprint("unit-", file)
	text = service(name) + fmt.Sprintf("Environment=COMMIT=%d\n", commit)
	if file%(unitFiles/runningUnits) != 0 {
		text += "[X-Steward]\nState=inactive\n"
	}
	return name, unitPath(fmt.Sprintf("team-%d/%s", file/50, name)), text
}

// oldHistory is a stream for git fast-import.
func oldHistory() *bytes.Buffer {
	var stream bytes.Buffer
	for i := range oldCommits {
		_, path, text := revision(i)
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter bench <bench@example.com> %d +0000\ndata <<END\nChange %s\nEND\n", 1_700_000_000+600*i, path)
		fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s\n", path, len(text), text)
	}
	return &stream
}

func historyRound(r *run) {
	r.inLab(func(l *lab) {
		h := l.Boot("a")
		c := &cluster{lab: l, repo: l.Repo(), entry: h}
		c.repo.Import(oldHistory())
		var running []string
		for i := range runningUnits {
			name, _, _ := revision(i * unitFiles / runningUnits)
			running = append(running, name)
		}

		h.InstallSteward("--repo", c.repo.URL, "--listen", h.IP+metricsPort)
		start := time.Now()
		h.RestartSteward()
		l.add(steward, firstStart, l.started(start, running...))
		c.converge(1)

		more := numbered("more-%d", l.samples)
		l.sample(steward, oneFile, func(i int) float64 { return c.deploy(services(more[i:i+1]), more[i]) })
		c.measureGrowth()
	})
}

func (c *cluster) measureGrowth() {
	tenth := max(1, c.pushes/10)
	first := c.footprint(c.pushEdits(0, tenth))
	took := c.pushEdits(tenth, max(c.pushes, 2*tenth))
	last := c.footprint(took[len(took)-tenth:])
	for _, what := range []string{pushTime, memory, disk, goroutines} {
		c.add(steward, what+early, first[what])
		c.add(steward, what+late, last[what])
		c.add(steward, what+growth, last[what]/first[what])
	}
}

// pushEdits returns how long each sync took.
func (c *cluster) pushEdits(from, to int) (took []float64) {
	for i := from; i < to; i++ {
		_, path, text := revision(oldCommits + i)
		took = append(took, time.Since(c.submit(files{path: text})).Seconds())
	}
	return took
}

func (c *cluster) footprint(syncs []float64) map[string]float64 {
	c.converge(1)
	time.Sleep(c.idle / 3)
	metrics, err := request(c.HTTPClient(), "GET", "http://"+c.entry.IP+metricsPort+"/metrics", "")
	c.check(err)
	used, _, _ := strings.Cut(c.entry.Must("du", "--summarize", "--block-size=1", "/var/lib/steward"), "\t")
	return map[string]float64{
		pushTime:   median(syncs),
		memory:     c.anonymousMemory(c.entry, testenv.StewardUnit), // A lone host runs no guard.
		disk:       c.number(used),
		goroutines: c.field(string(metrics), "go_goroutines"),
	}
}
