package wire

import (
	"context"
	"net"

	"golang.org/x/sys/unix"
)

// dial opens a connection that acknowledges each answer at once. git daemon and sshd send an answer in small parts,
// and hold each back until the last is acknowledged. Linux would delay that by 40 ms after every request.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if tcp, isTCP := conn.(*net.TCPConn); isTCP {
		return quickAckConn{Conn: tcp, tcp: tcp}, nil
	}
	return conn, err
}

type quickAckConn struct {
	net.Conn
	tcp *net.TCPConn
}

// Write asks for quick acknowledgements each time, since the kernel goes back to delaying them when data is sent.
func (c quickAckConn) Write(request []byte) (int, error) {
	n, err := c.Conn.Write(request)
	if raw, err := c.tcp.SyscallConn(); err == nil {
		// A failure only costs time.
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) })
	}
	return n, err
}
