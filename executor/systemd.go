package executor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	sd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
	"golang.org/x/sync/errgroup"
)

const (
	// The private socket needs no bus daemon, and sends every signal unasked.
	privateSocket = "/run/systemd/private"

	service     = "org.freedesktop.systemd1"
	managerPath = "/org/freedesktop/systemd1"

	// callTimeout leaves room for a reload, during which systemd answers nothing.
	callTimeout = 2 * time.Minute
	// nudgeInterval is how often a new connection is pinged until systemd answers.
	nudgeInterval = 5 * time.Millisecond
	maxInFlight   = 64
)

// systemd is a connection to the service manager.
type systemd struct {
	*sd.Conn
	raw *dbus.Conn
}

// dial connects for as long as ctx lasts. hear gets each message before any later reply is delivered.
func dial(ctx context.Context, hear func(*dbus.Message)) (*systemd, error) {
	conn, err := net.Dial("unix", privateSocket)
	if err != nil {
		return nil, err
	}
	raw, err := dbus.NewConn(newSieve(conn), dbus.WithContext(ctx), dbus.WithIncomingInterceptor(hear))
	if err != nil {
		return nil, err
	}
	s := &systemd{raw: raw}
	defer s.deadline()()
	if err = raw.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(os.Getuid()))}); err == nil {
		s.nudge()
		// One connection serves for both calls and signals: a second would get, and decode, every signal again.
		s.Conn, err = sd.NewConnection(func() (*dbus.Conn, error) { return raw, nil })
	}
	if err != nil {
		raw.Close()
		return nil, err
	}
	return s, nil
}

// nudge pings until systemd answers. A first message that it reads
// together with the end of the handshake lies unseen until another arrives.
func (s *systemd) nudge() {
	for wait := nudgeInterval; s.raw.Connected(); wait *= 2 {
		call := s.raw.Object(service, managerPath).Go("org.freedesktop.DBus.Peer.Ping", 0, nil)
		select {
		case <-call.Done:
			return
		case <-s.raw.Context().Done():
		case <-time.After(wait):
		}
	}
}

// deadline closes the connection unless the function that it returns is called in time.
// Unlike a context, that also ends a blocked write.
func (s *systemd) deadline() (met func() bool) {
	return time.AfterFunc(callTimeout, func() { s.raw.Close() }).Stop
}

// lost returns err if it is the loss of the connection, and nil if it is an answer from systemd.
func lost(err error) error {
	if errors.As(err, new(dbus.Error)) {
		return nil
	}
	return err
}

// inParallel calls f for each index below n, with many calls in flight.
func (s *systemd) inParallel(n int, f func(i int) error) error {
	defer s.deadline()()
	var g errgroup.Group
	g.SetLimit(maxInFlight)
	for i := range n {
		g.Go(func() error { return f(i) })
	}
	return g.Wait()
}

func (s *systemd) reload(ctx context.Context) error {
	defer s.deadline()()
	return s.ReloadContext(ctx)
}

// list returns the states of the named units, in the same order.
func (s *systemd) list(ctx context.Context, names []string) ([]sd.UnitStatus, error) {
	defer s.deadline()()
	// An alias is answered under its unit's name, so only the position tells the answers apart.
	units, err := s.ListUnitsByNamesContext(ctx, names)
	if err == nil && len(units) != len(names) {
		err = fmt.Errorf("systemd described %d of %d units", len(units), len(names))
	}
	return units, err
}

func unitPath(name string) dbus.ObjectPath {
	return dbus.ObjectPath(managerPath + "/unit/" + sd.PathBusEscape(name))
}
