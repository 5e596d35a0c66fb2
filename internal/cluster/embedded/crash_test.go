package embedded

import (
	"context"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"steward/internal/clusterkey"
)

const serveArg = "serve"

// TestMain lets the test binary run as a server: serve KEYFILE DIR SELF SERVER...
func TestMain(m *testing.M) {
	if len(os.Args) < 5 || os.Args[1] != serveArg {
		os.Exit(m.Run())
	}
	key, err := clusterkey.Load(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	s, err := Start(context.Background(), Config{Key: key, Dir: os.Args[3], Self: os.Args[4], Servers: os.Args[5:]})
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(<-s.Err())
}

// spawn runs the host in a process of its own, and returns how to kill that.
func (h *host) spawn(keyFile string, servers []string) (kill func()) {
	cmd := exec.Command(os.Args[0], append([]string{serveArg, keyFile, h.cfg.Dir, h.cfg.Self}, servers...)...)
	cmd.Stderr, cmd.SysProcAttr = &h.logs, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(h.t, cmd.Start())
	return func() {
		_ = cmd.Process.Kill()
		if _ = cmd.Wait(); cmd.ProcessState.Exited() {
			h.t.Errorf("%s ended by itself", h.cfg.Self)
		}
	}
}

func TestKilledDuringTheFirstStart(t *testing.T) {
	t.Parallel()
	hosts, keyFile := newHosts(t, 3), newKeyFile(t)
	schedule := rand.New(rand.NewPCG(1, 2))
	var kills []func()
	for _, h := range hosts {
		h.cfg.Key = loadKey(t, keyFile)
		kills = append(kills, h.spawn(keyFile, list(hosts...)))
	}
	for range 40 {
		time.Sleep(time.Duration(schedule.IntN(150)) * time.Millisecond)
		i := schedule.IntN(len(hosts))
		kills[i]()
		kills[i] = hosts[i].spawn(keyFile, list(hosts...))
	}
	for _, kill := range kills {
		kill()
	}
	startAll(hosts...)
	hosts[0].put("k", "v")
	for _, h := range hosts {
		h.settles()
		h.holds("k", "v")
	}
}
