package systemd

import (
	"context"
	"errors"
	"net"
	"os"
	"strconv"
	"time"

	sd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
	"golang.org/x/sync/errgroup"
)

// Socket is systemd's private socket. It needs no bus daemon, and sends every signal unasked.
const Socket = "/run/systemd/private"

const (
	busName     = "org.freedesktop.systemd1"
	managerPath = "/org/freedesktop/systemd1"
	unitsPath   = managerPath + "/unit/"

	// callTimeout leaves room for a reload, during which systemd answers nothing.
	callTimeout = 2 * time.Minute
	// firstPingInterval is how long a new connection waits for an answer before it pings again.
	firstPingInterval = 5 * time.Millisecond
	maxInFlight       = 64
)

// Conn is a connection to systemd. Its methods are safe for concurrent use.
type Conn struct {
	manager *sd.Conn
	bus     *dbus.Conn
}

// Dial connects for as long as ctx lasts. The monitor may be nil.
// It takes in each signal before any reply that systemd sent later is delivered.
func Dial(ctx context.Context, monitor *Monitor) (*Conn, error) {
	socket, err := net.Dial("unix", Socket)
	if err != nil {
		return nil, err
	}
	options := []dbus.ConnOption{dbus.WithContext(ctx)}
	if monitor != nil {
		monitor.forgetStates()
		options = append(options, dbus.WithIncomingInterceptor(monitor.handleSignal))
	}
	bus, err := dbus.NewConn(newSignalFilter(socket), options...)
	if err != nil {
		socket.Close()
		return nil, err
	}
	c := &Conn{bus: bus}
	if err := c.handshake(); err != nil {
		bus.Close()
		return nil, err
	}
	return c, nil
}

func (c *Conn) handshake() error {
	defer c.startTimeout().Stop()
	err := c.bus.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(os.Getuid()))})
	if err != nil {
		return err
	}
	c.pingUntilAnswered()
	// One connection serves for both calls and signals: a second would get, and decode, every signal again.
	c.manager, err = sd.NewConnection(func() (*dbus.Conn, error) { return c.bus, nil })
	return err
}

// pingUntilAnswered works around a habit of systemd's: a first message that it reads
// together with the end of the handshake lies unseen until another arrives.
func (c *Conn) pingUntilAnswered() {
	for wait := firstPingInterval; c.bus.Connected(); wait *= 2 {
		call := c.bus.Object(busName, managerPath).Go("org.freedesktop.DBus.Peer.Ping", 0, nil)
		select {
		case <-call.Done:
			return
		case <-c.Closed():
		case <-time.After(wait):
		}
	}
}

// Close ends the connection.
func (c *Conn) Close() { c.manager.Close() }

// Closed is closed once the connection has ended, as it does at a daemon-reexec.
func (c *Conn) Closed() <-chan struct{} { return c.bus.Context().Done() }

// startTimeout closes the connection unless the timer is stopped in time.
// Unlike a context's deadline, that also ends a blocked write.
func (c *Conn) startTimeout() *time.Timer {
	return time.AfterFunc(callTimeout, func() { c.bus.Close() })
}

// IsLost reports whether err is the loss of the connection, as opposed to nil or an answer from systemd.
func IsLost(err error) bool { return err != nil && !errors.As(err, new(dbus.Error)) }

// InParallel calls f for each index below n, with many calls in flight, and returns the first error.
func InParallel(n int, f func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(maxInFlight)
	for i := range n {
		group.Go(func() error { return f(i) })
	}
	return group.Wait()
}

func unitPath(name string) dbus.ObjectPath {
	return dbus.ObjectPath(unitsPath + sd.PathBusEscape(name))
}
