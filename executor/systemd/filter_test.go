package systemd

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/godbus/dbus/v5"
	"pgregory.net/rapid"
)

const handshake = "REJECTED EXTERNAL\r\nOK 303c512a9c2046868e2b0860b19d6843\r\n"

// filtered returns what the filter lets through of a stream.
func filtered(stream io.Reader) io.Reader {
	return newSignalFilter(struct {
		io.Reader
		io.WriteCloser
	}{Reader: stream})
}

// recording returns all that systemd 252 sent on its private socket while web.service was installed, started and stopped.
func recording(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/start-and-stop.dbus")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// chunked delivers a stream in pieces of the given sizes, in turn, as a socket may.
type chunked struct {
	io.Reader
	sizes []int
	reads int
}

func (c *chunked) Read(p []byte) (int, error) {
	size := c.sizes[c.reads%len(c.sizes)]
	c.reads++
	return c.Reader.Read(p[:min(len(p), size)])
}

// sample is a message, and whether the filter must pass it on.
type sample struct {
	kind         dbus.Type
	path, member string
	passes       bool
}

var samples = []sample{
	{dbus.TypeSignal, managerPath, "Reloading", true},
	{dbus.TypeSignal, managerPath, "JobRemoved", true},
	{dbus.TypeSignal, unitsPath + "UnitNew", "PropertiesChanged", true},
	{dbus.TypeSignal, managerPath, "UnitNew", false},
	{dbus.TypeSignal, managerPath, "UnitRemoved", false},
	{dbus.TypeSignal, managerPath, "JobNew", false},
	{dbus.TypeSignal, managerPath + "/job/7", "PropertiesChanged", false},
	{dbus.TypeMethodReply, managerPath, "UnitNew", true},
	// The filter cannot look at a header that is larger than its buffer.
	{dbus.TypeSignal, "/" + strings.Repeat("a", filterBufferSize), "UnitNew", true},
}

func (s sample) encode(order binary.ByteOrder, body string) []byte {
	message := dbus.Message{Type: s.kind, Body: []any{body}, Headers: map[dbus.HeaderField]dbus.Variant{
		dbus.FieldPath:        dbus.MakeVariant(dbus.ObjectPath(s.path)),
		dbus.FieldMember:      dbus.MakeVariant(s.member),
		dbus.FieldInterface:   dbus.MakeVariant(busName + ".Manager"),
		dbus.FieldSignature:   dbus.MakeVariant(dbus.SignatureOf(body)),
		dbus.FieldReplySerial: dbus.MakeVariant(uint32(1)),
	}}
	var out bytes.Buffer
	if err := message.EncodeTo(&out, order); err != nil {
		panic(err)
	}
	return out.Bytes()
}

func TestFilterKeepsFraming(t *testing.T) {
	sizes := rapid.SliceOfN(rapid.SampledFrom([]int{1, 2, 7, 16, 17, 100, 1 << 20}), 1, 4)
	orders := rapid.SampledFrom([]binary.ByteOrder{binary.LittleEndian, binary.BigEndian})
	bodies := rapid.SampledFrom([]string{"", "UnitNew", "BEGIN\r\n", "l\x04\x01\x01", strings.Repeat("B", filterBufferSize+3)})
	rapid.Check(t, func(t *rapid.T) {
		sent, want := []byte(handshake), []byte(handshake)
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(samples)-1), 0, 8).Draw(t, "samples") {
			message := samples[i].encode(orders.Draw(t, "order"), bodies.Draw(t, "body"))
			sent = append(sent, message...)
			if samples[i].passes {
				want = append(want, message...)
			}
		}
		socket := &chunked{Reader: bytes.NewReader(sent), sizes: sizes.Draw(t, "sizes of writes")}
		got, err := io.ReadAll(&chunked{Reader: filtered(socket), sizes: sizes.Draw(t, "sizes of reads")})
		if err != nil || !bytes.Equal(got, want) {
			t.Fatalf("got %d bytes and %v, want %d bytes", len(got), err, len(want))
		}
	})
}

func TestFilterKeepsMessagesOutOfTheHandshake(t *testing.T) {
	const line = "OK l0B\r\n"
	filter := filtered(bytes.NewReader(append([]byte(line), samples[0].encode(binary.LittleEndian, "")...)))
	var got []byte
	for !bytes.Contains(got, []byte("\n")) {
		buffer := make([]byte, 4096)
		n, err := filter.Read(buffer)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, buffer[:n]...)
	}
	if string(got) != line {
		t.Errorf("reading a line gave %q", got)
	}
}

func TestFilterPassesErrorsOn(t *testing.T) {
	broken := errors.New("connection reset")
	for _, s := range samples[:len(samples)-1] {
		message := s.encode(binary.BigEndian, "body")
		for cut := range message {
			_, err := io.ReadAll(filtered(io.MultiReader(bytes.NewReader(message[:cut]), iotest.ErrReader(broken))))
			if !errors.Is(err, broken) {
				t.Fatalf("%s, cut at %d: got %v", s.member, cut, err)
			}
		}
	}
}

// follow decodes a stream as a connection does, and calls each with every message that it has given the monitor.
func follow(t testing.TB, stream io.Reader, monitor *Monitor, each func()) {
	for {
		message, err := dbus.DecodeMessage(stream)
		if errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		monitor.handleSignal(message)
		each()
	}
}

func TestFilterHidesNothingFromTheMonitor(t *testing.T) {
	observe := func(stream io.Reader) (seen []watchedUnit, messages int) {
		notified := false
		monitor := NewMonitor(func() { notified = true })
		monitor.Watch("web.service")
		follow(t, stream, monitor, func() {
			messages++
			if notified {
				seen = append(seen, *monitor.watched[unitPath("web.service")])
			}
			notified = false
		})
		return seen, messages
	}
	want, all := observe(bytes.NewReader(recording(t)))
	got, passed := observe(filtered(bytes.NewReader(recording(t))))
	if len(want) == 0 || !want[len(want)-1].history.StoppedByJob {
		t.Fatalf("the recording does not end with a stop: %+v", want)
	}
	if !reflect.DeepEqual(got, want) || passed >= all {
		t.Errorf("%d of %d messages passed, and showed\n%+v\nwant\n%+v", passed, all, got, want)
	}
}

// FuzzSignalFilter checks that the filter only ever takes bytes out, does so however the stream is split,
// and agrees with the D-Bus library on any message that the library can decode.
func FuzzSignalFilter(f *testing.F) {
	f.Add(append([]byte(handshake), recording(f)[:1000]...))
	for _, s := range samples[:len(samples)-1] {
		f.Add(s.encode(binary.LittleEndian, "body"))
		f.Add(s.encode(binary.BigEndian, "body"))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		got, _ := io.ReadAll(filtered(bytes.NewReader(stream)))
		split, _ := io.ReadAll(iotest.OneByteReader(filtered(iotest.OneByteReader(bytes.NewReader(stream)))))
		if len(got) > len(stream) || !bytes.Equal(got, split) {
			t.Fatalf("got %q, and byte by byte %q", got, split)
		}

		// The library allocates what a header claims, so it gets only streams that are one whole message.
		if len(stream) < fixedHeaderLength || byteOrder(stream[0]) == nil {
			return
		}
		order := byteOrder(stream[0])
		claimed := int64(order.Uint32(stream[fieldsLengthOffset:])) + int64(order.Uint32(stream[bodyLengthOffset:]))
		if claimed > int64(len(stream)) {
			return
		}
		rest := bytes.NewReader(stream)
		message, err := dbus.DecodeMessage(rest)
		if err != nil || rest.Len() > 0 {
			return
		}
		path, member := valueOf[dbus.ObjectPath](message.Headers[dbus.FieldPath]), valueOf[string](message.Headers[dbus.FieldMember])
		needed := message.Type != dbus.TypeSignal || isHandled([]byte(path), []byte(member))
		if needed && !bytes.Equal(got, stream) {
			t.Fatalf("%v became %q", message, got)
		}
	})
}

// BenchmarkSignalFilter measures the reading of all signals for one unit's start and stop.
func BenchmarkSignalFilter(b *testing.B) {
	data := recording(b)
	for _, variant := range []struct {
		name string
		wrap func(io.Reader) io.Reader
	}{{"with", filtered}, {"without", func(r io.Reader) io.Reader { return r }}} {
		b.Run(variant.name, func(b *testing.B) {
			monitor := NewMonitor(func() {})
			monitor.Watch("web.service")
			b.ReportAllocs()
			for b.Loop() {
				follow(b, variant.wrap(bytes.NewReader(data)), monitor, func() {})
			}
		})
	}
}
