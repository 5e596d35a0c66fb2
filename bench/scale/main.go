// Command scale measures the real agent and leader against a real etcd, with a thousand machines
// in one process. Git and systemd are simulated. It uses only loopback, and needs no root.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"steward/internal/api"
	"steward/internal/cluster"
	"steward/internal/record"
	"steward/internal/view"
)

const patience = 3 * time.Minute

var (
	size     = flag.Int("machines", 1000, "how many machines, in hundreds; each gets ten copies")
	stewardd = flag.String("stewardd", os.Getenv("STEWARD_TEST_BINARY"), "the binary whose commands are timed")
	profile  = flag.String("profile", "", "write a CPU profile of each part to files with this prefix")
	serve    = flag.String("serve", "", "be the etcd process, on this address")
	serveDir = flag.String("dir", "", "the etcd process's folder")
)

// cleanUp removes the run's files.
var cleanUp = func() {}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "scale:", err)
		cleanUp()
		os.Exit(1)
	}
}

func get[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	if flag.Parse(); *serve != "" {
		serveEtcd(*serveDir, *serve)
		return
	}
	w := &world{dir: get(os.MkdirTemp("", "steward-scale")), memory: get(os.MkdirTemp("/dev/shm", "steward-scale"))}
	etcd := w.startEtcd()
	cleanUp = func() {
		_ = etcd.Process.Kill()
		for _, m := range w.machines {
			m.Store.Close()
		}
		_, _ = os.RemoveAll(w.dir), os.RemoveAll(w.memory)
	}
	defer cleanUp()
	w.makeRepo(*size)

	fmt.Printf("%d machines and %d copies: real agents, leader and etcd; simulated Git and systemd\n\n| | Measured | Target |\n|---|---|---|\n", *size, 10**size)
	for i, part := range []func(){w.coldStart, w.idle, w.oneUnit, w.newGlobal, w.commands, w.loss} {
		if *profile != "" {
			check(pprof.StartCPUProfile(get(os.Create(fmt.Sprint(*profile, i)))))
		}
		part()
		pprof.StopCPUProfile()
	}
}

func row(what, target, format string, args ...any) {
	fmt.Printf("| %s | %s | %s |\n", what, fmt.Sprintf(format, args...), target)
}

func (w *world) call(method, path string) {
	answer := get(api.Client{Socket: w.socket()}.Open(context.Background(), method, path, nil))
	get(io.Copy(io.Discard, answer))
	check(answer.Close())
}

func (w *world) state() *record.State {
	return get(w.machines[0].Store.Read(context.Background(), cluster.Everything))
}

func (w *world) revision() int64 {
	return get(w.machines[0].Store.Read(context.Background(), cluster.HeadOnly)).Revision
}

// settle waits until etcd has had no write for a while and the cluster has converged, and returns
// the time of the last write.
func (w *world) settle() (last time.Time) {
	for revision, began := int64(0), time.Now(); time.Since(began) < patience; time.Sleep(100 * time.Millisecond) {
		if now, err := w.machines[0].Store.Read(context.Background(), cluster.HeadOnly); err != nil {
			continue
		} else if now.Revision != revision {
			revision, last = now.Revision, time.Now()
		}
		if time.Since(last) > 1500*time.Millisecond && w.status().Converged {
			return last
		}
	}
	check(fmt.Errorf("the cluster has not converged after %s", patience))
	return last
}

func (w *world) status() view.Status {
	state := w.state()
	return view.New(state, w.library.Find, time.Now()).Status()
}

func (w *world) coldStart() {
	began := w.forgetEvents()
	for i := range *size {
		w.add(i)
	}
	w.serveAPI()
	running := w.awaitStarts(10 * *size)
	converged := w.settle()
	loads := []int{}
	for _, m := range w.status().Machines {
		loads = append(loads, m.Copies)
	}
	row("Cold start: every copy running; healthy and converged", "30 s", "%.1f s; %.1f s (%d to %d copies a machine)",
		running.Sub(began).Seconds(), converged.Sub(began).Seconds(), slices.Min(loads), slices.Max(loads))
}

func (w *world) idle() {
	revision, polls := w.revision(), w.polls.Load()
	w.forgetEvents()
	time.Sleep(10 * time.Second)
	row("Idle for 10 s: etcd writes; requests to Git", "0; one poller", "%d; %d", w.revision()-revision, int(w.polls.Load()-polls)+len(w.fetches))
}

func (w *world) goals() (n int) {
	for _, m := range w.machines {
		m.systemd.mu.Lock()
		n += m.systemd.goals
		m.systemd.mu.Unlock()
	}
	return n
}

// push commits a unit, has the leader fetch, and returns how long so many copies took to start.
func (w *world) push(name, options string, copies int) time.Duration {
	w.commit("units/"+name, "[Service]\nExecStart=/usr/bin/serve\n[X-Steward]\n"+options+"\n")
	began := w.forgetEvents()
	w.call(http.MethodPost, "/v1/sync")
	return w.awaitStarts(copies).Sub(began)
}

func (w *world) oneUnit() {
	var times []time.Duration
	var writes int64
	var goals, busiest int
	for i := range 3 {
		revision, before := w.revision(), w.goals()
		times = append(times, w.push(fmt.Sprintf("one%d.service", i), "", 1))
		for w.settle(); len(w.fetchTimes()) < *size; {
			time.Sleep(100 * time.Millisecond)
		}
		writes, goals, busiest = w.revision()-revision, w.goals()-before, busiestSecond(w.fetchTimes())
	}
	slices.Sort(times)
	row("A one-unit commit reaches its machine", "0.5 s", "%.2f s", times[1].Seconds())
	row("Its etcd writes; goals given to systemd; most fetches in a second", "not growing", "%d; %d; %d", writes, goals, busiest)
}

func (w *world) fetchTimes() []time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.fetches)
}

func busiestSecond(times []time.Time) (most int) {
	first := 0
	for i, t := range times {
		for t.Sub(times[first]) > time.Second {
			first++
		}
		most = max(most, i-first+1)
	}
	return most
}

func (w *world) newGlobal() {
	row("A new global reaches every machine", "10 s", "%.1f s", w.push("global.service", "Global=true", *size).Seconds())
	w.settle()
}

func (w *world) commands() {
	median := func(what string, do func()) {
		times := make([]time.Duration, 3)
		for i := range times {
			began := time.Now()
			do()
			times[i] = time.Since(began)
		}
		slices.Sort(times)
		row("`"+what+"`", "1 s", "%.2f s", times[1].Seconds())
	}
	for _, line := range []string{
		"check", "plan", "plan --base HEAD~1", "plan --live", "status", "status --format json", "machines", "machines m00007",
		"why t0003-web@7", "why exporter", "wait", "rebalance --dry-run", "meta set m00007 load=low",
	} {
		median(line, func() {
			cmd := exec.Command(*stewardd, strings.Fields(line)...)
			cmd.Dir, cmd.Env, cmd.Stderr = w.repo(), []string{"STEWARD_SOCKET=" + w.socket()}, os.Stderr
			check(cmd.Run())
		})
	}
	for _, route := range []string{"machines", "units", "units/t0003-web@7.service", "state"} {
		median("GET /fleet/v1/"+route, func() { w.call(http.MethodGet, "/fleet/v1/"+route) })
	}
	w.settle()
}

// loss cuts a twentieth of the machines off at once, and times their replicas.
func (w *world) loss() {
	state, replicas := w.state(), 0
	repo := w.library.Find(state.Head.Accepted).Valid()
	var lost []*machine
	for i := 10; i < *size; i += 20 {
		m := w.machines[i+i/20%5] // of every role
		lost = append(lost, m)
		for _, c := range state.Assignments[m.Name].Copies {
			if c.Phase == record.Run && !c.Exclusive() && repo.Unit(c.Unit).Replica {
				replicas++
			}
		}
	}
	began := w.forgetEvents()
	for _, m := range lost {
		m.Store.Close()
	}
	row(fmt.Sprintf("%d machines lost at once: their %d replicas run elsewhere", len(lost), replicas), "8 s", "%.1f s", w.awaitStarts(replicas).Sub(began).Seconds())
}
