package daemon

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"

	"steward/executor/install"
	"steward/executor/systemd"
	"steward/internal/agent"
)

// At a shutdown systemd stops stewardd and its units all at once, unless they are ordered. To order the
// units against stewardd.service would make its restarts wait for their starts. So they are ordered against
// a barrier, whose stop command connects to stewardd and ends when stewardd hangs up.

const (
	// HandOverCommand is the subcommand that the barrier runs. It and the socket never change, since a
	// barrier that an earlier release started runs the present binary.
	HandOverCommand = "hand-over"
	handOverSocket  = runDir + "/hand-over.sock"
	bootEndUnit     = "steward-boot-end.service"
	// barrierTimeout ends the wait for a stewardd that hangs.
	barrierTimeout = agent.HandOverTime + 10*time.Second
)

// AwaitHandOver has stewardd hand over, and returns when it has. If none is running, it returns at once.
func AwaitHandOver(ctx context.Context) {
	conn, err := net.Dial("unix", handOverSocket)
	if err != nil {
		return
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, _ = io.Copy(io.Discard, conn) // However the connection ends, the wait is over.
}

// serveHandOver answers the barrier until ctx ends. A failure costs only the order of a shutdown, so it is logged.
func (d *daemon) serveHandOver(ctx context.Context, listener net.Listener) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	err := d.startBarriers(ctx)
	for err == nil {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			d.agent.HandOver(ctx)
			_ = conn.Close()
		}
	}
	if ctx.Err() == nil && !errors.Is(err, net.ErrClosed) {
		d.log.Warn("cannot hold up a shutdown, so units will stop before their addresses are withdrawn", "unit", install.ShutdownBarrier, "error", err)
	}
}

func (d *daemon) startBarriers(ctx context.Context) error {
	stewardd, err := os.Executable()
	if err != nil {
		return err
	}
	conn, err := systemd.Dial(ctx, nil)
	if err != nil {
		return err
	}
	defer conn.Close()
	err = conn.StartBarrier(ctx, systemd.Barrier{
		Name: install.ShutdownBarrier, Description: "steward's hand-over before a shutdown", After: []string{"stewardd.service"},
		StopCommand: []string{stewardd, HandOverCommand}, StopTimeout: barrierTimeout,
	})
	if err != nil {
		return err
	}
	mark, err := filepath.Abs(agent.EndedBootMark(d.config.StateDir, d.machine.Boot))
	if err != nil {
		return err
	}
	// This one needs neither stewardd nor etcd, so it also marks a shutdown that the store never hears of.
	return conn.StartBarrier(ctx, systemd.Barrier{
		Name: bootEndUnit, Description: "steward's mark of a finished shutdown", After: []string{"local-fs.target"}, Last: true,
		StopCommand: []string{"/bin/touch", mark}, StopTimeout: barrierTimeout,
	})
}
