package systemd

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/godbus/dbus/v5"
)

// A D-Bus message begins with a fixed header. The header fields follow, then padding to 8 bytes, and then the body.
const (
	fixedHeaderLength  = 16
	typeOffset         = 1
	bodyLengthOffset   = 4
	fieldsLengthOffset = 12

	filterBufferSize = 32 << 10
)

// signalFilter is a connection that drops the signals that [isHandled] refuses, before they are decoded.
//
// The private socket sends every signal unasked and takes no match rules, and the D-Bus library has no hook
// ahead of its decoder. In BenchmarkSignalFilter, the filter saves about a fifth of the time and of the allocations.
//
// Whatever the filter does not understand, it passes on. Writes pass through untouched.
type signalFilter struct {
	io.WriteCloser
	in *bufio.Reader
	// inLine is set within a line of the handshake, which is text and comes before the first message.
	inLine bool
	// unread is how many bytes of the present message are still to be passed on.
	unread int64
}

func newSignalFilter(conn io.ReadWriteCloser) *signalFilter {
	return &signalFilter{WriteCloser: conn, in: bufio.NewReaderSize(conn, filterBufferSize)}
}

// Read never returns bytes of two lines or messages at once. The library reads the handshake through
// a buffer that it then discards, so the start of a message must not end up there.
func (f *signalFilter) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	for f.unread == 0 {
		if err := f.advance(); err != nil {
			return 0, err
		}
	}
	n, err := f.in.Read(p[:min(int64(len(p)), f.unread)])
	f.unread -= int64(n)
	return n, err
}

// advance either drops the next message, or sets unread to what may be passed on.
func (f *signalFilter) advance() error {
	first, err := f.in.Peek(1)
	if err != nil {
		return err
	}
	// No line that a server sends in the handshake begins with a mark of byte order.
	order := byteOrder(first[0])
	if f.inLine || order == nil {
		f.inLine = first[0] != '\n'
		f.unread = 1
		return nil
	}

	header, err := f.in.Peek(fixedHeaderLength)
	if err != nil {
		return err
	}
	headerLength := fixedHeaderLength + int64(order.Uint32(header[fieldsLengthOffset:]))
	length := align(headerLength, 8) + int64(order.Uint32(header[bodyLengthOffset:]))
	if dbus.Type(header[typeOffset]) == dbus.TypeSignal && headerLength <= filterBufferSize {
		header, err = f.in.Peek(int(headerLength))
		if err != nil {
			return err
		}
		if path, member, ok := parseFields(header[fixedHeaderLength:], order); ok && !isHandled(path, member) {
			_, err = io.CopyN(io.Discard, f.in, length)
			return err
		}
	}
	f.unread = length
	return nil
}

// byteOrder returns the order that a message's first byte stands for, or nil if no message begins so.
func byteOrder(mark byte) binary.ByteOrder {
	switch mark {
	case 'l':
		return binary.LittleEndian
	case 'B':
		return binary.BigEndian
	}
	return nil
}

// parseFields finds the path and the member among a message's header fields.
// It gives up at a field that is cut short, or that has a type which no standard field has.
//
// Each field starts at a multiple of 8 with four bytes: its code, the number 1, its type and a zero. The value follows.
func parseFields(fields []byte, order binary.ByteOrder) (path, member []byte, ok bool) {
	for len(fields) > 0 {
		if len(fields) < 5 || fields[1] != 1 {
			return nil, nil, false
		}
		var end int64
		switch kind := fields[2]; {
		case kind == 'u':
			end = 8
		case kind == 'g': // A signature has one byte of length, and a closing zero.
			end = 5 + int64(fields[4]) + 1
		case (kind == 's' || kind == 'o') && len(fields) >= 8: // A string or path has four, and a closing zero.
			end = 8 + int64(order.Uint32(fields[4:])) + 1
		default:
			return nil, nil, false
		}
		if end > int64(len(fields)) {
			return nil, nil, false
		}
		switch code, kind := dbus.HeaderField(fields[0]), fields[2]; {
		case code == dbus.FieldPath && kind == 'o':
			path = fields[8 : end-1]
		case code == dbus.FieldMember && kind == 's':
			member = fields[8 : end-1]
		}
		fields = fields[min(align(end, 8), int64(len(fields))):]
	}
	return path, member, path != nil && member != nil
}

// align rounds n up to a multiple.
func align(n, multiple int64) int64 { return (n + multiple - 1) / multiple * multiple }
