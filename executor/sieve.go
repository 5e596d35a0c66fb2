package executor

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync/atomic"

	"github.com/godbus/dbus/v5"
)

const fixedHeader = 16

// unheeded holds text by which the header of a signal that [events.hear] has no use for is known.
var unheeded = [][]byte{[]byte("\x00UnitNew\x00"), []byte("\x00UnitRemoved\x00"), []byte("\x00JobNew\x00"), []byte(managerPath + "/job/")}

// sieve is a connection that drops those signals unread. The private socket sends every signal
// unasked, and decoding them would be most of the work of starting many units.
type sieve struct {
	net.Conn
	in *bufio.Reader
	// framed is set once the handshake, which is text, has given way to messages.
	framed atomic.Bool
	// left is what has yet to be read of the present message.
	left int
}

func newSieve(conn net.Conn) *sieve { return &sieve{Conn: conn, in: bufio.NewReaderSize(conn, 32<<10)} }

func (s *sieve) Write(p []byte) (int, error) {
	if string(p) == "BEGIN\r\n" {
		s.framed.Store(true)
	}
	return s.Conn.Write(p)
}

func (s *sieve) Read(p []byte) (int, error) {
	if !s.framed.Load() {
		return s.in.Read(p)
	}
	for s.left == 0 {
		if err := s.nextMessage(); err != nil {
			return 0, err
		}
	}
	n, err := io.ReadFull(s.in, p[:min(len(p), s.left)])
	s.left -= n
	return n, err
}

// nextMessage skips the next message, or sets left to its length.
func (s *sieve) nextMessage() error {
	header, err := s.in.Peek(fixedHeader)
	if err != nil {
		return err
	}
	body, fields := int(binary.NativeEndian.Uint32(header[4:])), int(binary.NativeEndian.Uint32(header[12:]))
	length := fixedHeader + (fields+7)&^7 + body
	if dbus.Type(header[1]) == dbus.TypeSignal {
		if header, err = s.in.Peek(fixedHeader + fields); err != nil {
			return err
		}
		if slices.ContainsFunc(unheeded, func(mark []byte) bool { return bytes.Contains(header, mark) }) {
			_, err = s.in.Discard(length)
			return err
		}
	}
	s.left = length
	return nil
}
