package testenv

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
)

// FileServer serves downloads to the hosts over plain HTTP.
type FileServer struct {
	env          *Env
	address, dir string
}

// FileServer starts a server that has no files.
func (e *Env) FileServer() *FileServer {
	e.t.Helper()
	s := &FileServer{env: e, address: e.newAddress()}
	s.dir = e.mkdir("files-" + s.address)
	listener, err := inNetwork(e.hub, func() (net.Listener, error) { return net.Listen("tcp4", s.address) })
	e.check(err)
	server := &http.Server{Handler: http.FileServer(http.Dir(s.dir))}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // Ends with Close.
	e.t.Cleanup(func() {
		_ = server.Close() // Only reports on closing the listener.
		serving.Wait()
	})
	return s
}

// URL returns the address of a file, whether or not it has been published.
func (s *FileServer) URL(name string) string { return "http://" + s.address + "/" + name }

// Publish adds a file. No client sees a part of it.
func (s *FileServer) Publish(name string, content []byte) {
	s.env.t.Helper()
	path := filepath.Join(s.dir, name)
	s.env.check(os.WriteFile(path+".partial", content, 0o600))
	s.env.check(os.Rename(path+".partial", path))
}
