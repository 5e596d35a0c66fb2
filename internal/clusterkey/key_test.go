package clusterkey

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func generate(t *testing.T) (path, line string) {
	path = filepath.Join(t.TempDir(), "new", "cluster.key")
	must(t, Generate(path))
	text, err := os.ReadFile(path)
	must(t, err)
	return path, strings.TrimSpace(string(text))
}

func load(t *testing.T, path string) *Key {
	t.Helper()
	key, err := Load(path)
	must(t, err)
	return key
}

func handshake(t *testing.T, client, server *Key) error {
	port, err := tls.Listen("tcp", "127.0.0.1:0", server.ServerTLS())
	must(t, err)
	defer port.Close()
	served := make(chan error)
	go func() {
		conn, err := port.Accept()
		if err == nil {
			defer conn.Close()
			err = conn.(*tls.Conn).Handshake()
		}
		served <- err
	}()
	conn, err := net.Dial("tcp", port.Addr().String())
	must(t, err)
	defer conn.Close()
	return errors.Join(tls.Client(conn, client.ClientTLS()).Handshake(), <-served)
}

func TestGenerate(t *testing.T) {
	path, _ := generate(t)
	key := load(t, path)
	if err := Generate(path); err == nil || !strings.Contains(err.Error(), "already exists") {
		t.Errorf("a second Generate gave %v", err)
	}
	must(t, handshake(t, key, load(t, path)))
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
		t.Errorf("the folder holds %v", files)
	}
	other, _ := generate(t)
	if err := handshake(t, key, load(t, other)); !errors.Is(err, ErrOtherKey) {
		t.Errorf("another key gave %v", err)
	}
}

func TestWrongClock(t *testing.T) {
	path, _ := generate(t)
	cert, err := x509.ParseCertificate(load(t, path).cert.Certificate[0])
	must(t, err)
	for _, now := range []time.Time{time.Unix(0, 0), time.Now().AddDate(500, 0, 0)} {
		_, err := cert.Verify(x509.VerifyOptions{Roots: load(t, path).authorities, CurrentTime: now})
		must(t, err)
	}
}

func TestLoad(t *testing.T) {
	path, line := generate(t)
	key := load(t, path)
	for _, c := range []struct {
		text string
		mode os.FileMode
		want string
	}{
		{"\ufeff" + line + " \t\r\n\r\n", 0o600, ""},
		{"# production\n" + line, 0o400, ""},
		{line, 0o644, "chmod 600"},
		{line, 0o640, "chmod 600"},
		{"\n", 0o600, "is empty"},
		{"\n" + line[:len(line)-1], 0o600, ":2: not a cluster key"},
		{line + line, 0o600, ":1: not a cluster key"},
		{strings.Repeat(line+"\n", 1000), 0o600, "at most 16 KiB"},
	} {
		path := filepath.Join(t.TempDir(), "key")
		must(t, errors.Join(os.WriteFile(path, []byte(c.text), c.mode), os.Chmod(path, c.mode)))
		if c.want == "" {
			must(t, handshake(t, key, load(t, path)))
		} else if _, err := Load(path); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), line[20:40]) {
			t.Errorf("got %v, want %q and no part of the key", err, c.want)
		}
	}
}

func TestRotation(t *testing.T) {
	path, _ := generate(t)
	first := load(t, path)
	if Promote(path) == nil {
		t.Error("promoted without a new key")
	}
	before := first
	for i, step := range []func(string) error{Add, Promote, Promote, Retire, Retire} {
		must(t, step(path))
		after := load(t, path)
		must(t, errors.Join(handshake(t, before, after), handshake(t, after, before)))
		if before = after; i == 0 && (Add(path) == nil || Retire(path) == nil) {
			t.Error("a step was taken out of order")
		}
	}
	if handshake(t, first, before) == nil {
		t.Error("the retired key still works")
	}
}
