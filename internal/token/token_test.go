package token

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"steward/internal/clusterkey"
	"steward/internal/record"
)

var someServers = Servers{Endpoints: []record.Endpoint{{Address: "10.0.0.1:2379"}, {Address: "[fd00::2]:2379"}}}

func TestTextComesBackHoweverItWasCopied(t *testing.T) {
	made := New("ci", someServers)
	text := made.Text()
	for _, copied := range []string{text, text + "\r\n", "\ufeff" + text, `"` + text + `"`, " " + text[:70] + "\n  " + text[70:]} {
		if parsed, err := Parse(copied); err != nil || !reflect.DeepEqual(parsed, made) {
			t.Errorf("%q gives %v, %v", copied, parsed, err)
		}
	}
	if !made.Matches(record.Token{Hash: made.Hash()}) || New("ci", someServers).Matches(record.Token{Hash: made.Hash()}) || made.Matches(record.Token{}) {
		t.Error("a token matches its own hash and no other")
	}
	if printed := fmt.Sprintf("%v %+v", made, &made); printed != "token ci token ci" {
		t.Errorf("it prints as %q", printed)
	}
}

func TestNoPartOfATokenIsOne(t *testing.T) {
	text := New("ci", someServers).Text()
	for end := range len(text) {
		if _, err := Parse(text[:end]); err == nil || end > 20 && strings.Contains(err.Error(), text[10:20]) {
			t.Fatalf("its first %d bytes give the error %v", end, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(New("ci", someServers).Text())
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(parsed.Text()); err != nil || again.Name != parsed.Name || again.Hash() != parsed.Hash() {
			t.Errorf("%v comes back as %v, %v", parsed, again, err)
		}
	})
}

func TestOtherAddresses(t *testing.T) {
	moved, err := someServers.At([]string{"steward.example.com", "::1", "localhost:12379"})
	if want := []string{"steward.example.com:2379", "[::1]:2379", "localhost:12379"}; err != nil || !slices.Equal(moved.Addresses(), want) {
		t.Errorf("got %q, %v", moved.Addresses(), err)
	}
	for _, bad := range []string{"", "https://steward.example.com", "a:port", "a:99999", "a b"} {
		if _, err := someServers.At([]string{bad}); err == nil {
			t.Errorf("%q is taken for an address", bad)
		}
	}
}

func newKey(t *testing.T) *clusterkey.Key {
	path := filepath.Join(t.TempDir(), "key")
	if err := clusterkey.Generate(path); err != nil {
		t.Fatal(err)
	}
	key, err := clusterkey.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

// listen opens a port that shakes hands, or with no settings one that never answers.
func listen(t *testing.T, settings *tls.Config) record.Endpoint {
	port, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	t.Cleanup(func() {
		port.Close()
		serving.Wait()
	})
	serving.Go(func() {
		for settings != nil {
			conn, err := port.Accept()
			if err != nil {
				return
			}
			_ = tls.Server(conn, settings).Handshake()
			conn.Close()
		}
	})
	return record.Endpoint{Address: port.Addr().String()}
}

func TestDialGoesOnToAServerOfTheCluster(t *testing.T) {
	key := newKey(t)
	silent, stranger, server := listen(t, nil), listen(t, newKey(t).APIServerTLS()), listen(t, key.APIServerTLS())
	conn, others, err := Servers{Endpoints: []record.Endpoint{silent, stranger, server}, Authorities: key.Authorities()}.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if conn.RemoteAddr().String() != server.Address || !slices.Equal(others.Endpoints, []record.Endpoint{silent, stranger}) {
		t.Errorf("it has reached %s, and left %v", conn.RemoteAddr(), others)
	}

	_, _, err = Servers{Endpoints: []record.Endpoint{stranger}, Authorities: key.Authorities()}.Dial(t.Context())
	if !errors.Is(err, ErrNoServer) || !strings.Contains(err.Error(), stranger.Address+": it has another cluster key") {
		t.Errorf("another cluster's server gives %v", err)
	}
}

func TestDialChecksAListenersPin(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	pinned := ListenerAt(server.Listener.Addr().String(), server.Certificate())
	otherKey, noPin := pinned, pinned
	otherKey.Pin, noPin.Pin = strings.Repeat("0", 64), ""
	for endpoint, isTrusted := range map[record.Endpoint]bool{pinned: true, otherKey: false, noPin: false} {
		conn, _, err := Servers{Endpoints: []record.Endpoint{endpoint}}.Dial(context.Background())
		if (err == nil) != isTrusted {
			t.Errorf("%+v gives %v", endpoint, err)
		}
		if err == nil {
			conn.Close()
		}
	}
}
