package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"steward/gitsync"
	"steward/internal/agent"
	"steward/internal/api"
	"steward/internal/cluster"
	"steward/internal/cluster/embedded"
	"steward/internal/clusterkey"
	"steward/internal/commits"
	"steward/internal/fence"
	"steward/internal/leader"
	"steward/internal/record"
	"steward/internal/wake"
	"steward/manifest/metadata"
	"steward/planner/testdata/mix"
)

// world is the cluster under test. dir is on disk, for etcd and Git. memory holds the machines' own
// files, which would each have a disk of their own.
type world struct {
	dir, memory string
	server      string
	key         *clusterkey.Key
	library     *commits.Cache
	machines    []*machine
	polls       atomic.Int64

	mu      sync.Mutex
	starts  map[string][]time.Time // by unit
	fetches []time.Time
}

type machine struct {
	*agent.Agent
	systemd *systemd
}

var log = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))

func (w *world) repo() string    { return filepath.Join(w.dir, "repo") }
func (w *world) socket() string  { return filepath.Join(w.dir, "api.sock") }
func (w *world) keyFile() string { return filepath.Join(w.dir, "key") }

// serveEtcd is the child process: one embedded server, with mutual TLS on loopback.
func serveEtcd(dir, address string) {
	w := world{dir: dir}
	_, run := embedded.Store(embedded.Config{Dir: filepath.Join(dir, "etcd"), Servers: []string{address}, Self: address, Key: get(clusterkey.Load(w.keyFile())), Log: log})
	check(run(context.Background()))
}

func (w *world) startEtcd() *exec.Cmd {
	check(clusterkey.Generate(w.keyFile()))
	w.key = get(clusterkey.Load(w.keyFile()))
	free := get(net.Listen("tcp", "127.0.0.1:0"))
	w.server = free.Addr().String()
	check(free.Close())
	etcd := exec.Command(get(os.Executable()), "-serve", w.server, "-dir", w.dir)
	etcd.Stderr, etcd.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(etcd.Start())
	return etcd
}

func (w *world) dial() *cluster.Store {
	return cluster.Dial(get(embedded.Endpoints([]string{w.server})), w.key.ClientTLS())
}

func (w *world) makeRepo(machines int) {
	check(os.CopyFS(w.repo(), mix.Repo(machines)))
	w.git("init", "-q", "-b", "main")
	w.commit("README.md", "")
	w.library = commits.New(get(gitsync.Open(gitsync.Config{URL: w.repo(), Dir: filepath.Join(w.dir, "clone"), Log: log})), "")
}

func (w *world) git(args ...string) {
	out, err := exec.Command("git", append([]string{"-C", w.repo(), "-c", "user.name=bench", "-c", "user.email=bench@example.com"}, args...)...).CombinedOutput()
	if err != nil {
		check(fmt.Errorf("git %v: %w: %s", args, err, out))
	}
}

func (w *world) commit(path, text string) {
	check(os.WriteFile(filepath.Join(w.repo(), path), []byte(text), 0o644))
	w.git("add", ".")
	w.git("commit", "-qm", "Change "+path)
}

// polled is the leader's view of Git. It does not watch, so that only a poll or a sync brings news.
type polled struct {
	*commits.Cache
	polls *atomic.Int64
}

func (p polled) Fetch(ctx context.Context) (string, error) {
	p.polls.Add(1)
	return p.Cache.Fetch(ctx)
}

func (polled) Watch(context.Context, func()) error { return nil }

// add starts a machine's agent. The first three can lead, as servers could.
func (w *world) add(i int) {
	name := fmt.Sprintf("m%05d", i)
	dir := filepath.Join(w.memory, name)
	check(os.Mkdir(dir, 0o700))
	m := &machine{systemd: &systemd{changed: wake.NewSignal(), started: w.noteStart}}
	source := record.Source{Repo: "repo"}
	c := agent.Config{
		Name: name, Store: w.dial(), Content: &clone{Cache: w.library, fetched: w.noteFetch}, Systemd: m.systemd, Log: slog.New(slog.DiscardHandler),
		StateDir: dir, RunDir: dir, GuardFiles: fence.Files(dir), GuardContent: fence.Content("stewardd"),
		Machine: record.Machine{ID: fmt.Sprintf("%08x%024x", i, i), Source: source, Features: commits.Supported(), FenceDelay: 10 * time.Second, Server: i < 3, Facts: metadata.Metadata{
			"hostname": name, "ip": fmt.Sprintf("10.0.%d.%d", i/250, i%250), "arch": "amd64", "os": "linux", "cpus": "16", "memory": "34359738368",
		}},
	}
	if c.Machine.Server {
		c.Lead = leader.Config{Store: c.Store, Content: polled{w.library, &w.polls}, Poll: 5 * time.Second, Log: log, Settings: leader.Settings{Source: source, ForgetAfter: time.Hour, Servers: 3}}.Run
	}
	m.Agent = get(agent.New(c))
	w.machines = append(w.machines, m)
	go m.Run(context.Background()) // it ends with the process
}

func (w *world) serveAPI() {
	m := w.machines[len(w.machines)/2]
	server := &api.Server{Name: m.Name, Source: m.Machine.Source, Store: m.Store, Commits: w.library, Agent: m.Agent}
	listener := get(net.Listen("unix", w.socket()))
	go func() { check(http.Serve(listener, server.Handler())) }()
}

func (w *world) noteStart(unit string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if unit != fence.Unit {
		w.starts[unit] = append(w.starts[unit], time.Now())
	}
}

func (w *world) noteFetch() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fetches = append(w.fetches, time.Now())
}

// forgetEvents begins a new measurement.
func (w *world) forgetEvents() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.starts, w.fetches = map[string][]time.Time{}, nil
	return time.Now()
}

// awaitStarts returns the time of the last of so many starts.
func (w *world) awaitStarts(want int) (last time.Time) {
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		w.mu.Lock()
		n := 0
		for _, times := range w.starts {
			if n += len(times); times[len(times)-1].After(last) {
				last = times[len(times)-1]
			}
		}
		w.mu.Unlock()
		if n >= want {
			return last
		}
		if time.Since(began) > patience {
			check(fmt.Errorf("only %d of %d copies have started after %s", n, want, patience))
		}
	}
}
