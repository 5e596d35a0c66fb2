package embedded

import (
	"fmt"
	"os"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"golang.org/x/sys/unix"

	"steward/internal/clusterkey"
)

// tlsFiles hands certificates to etcd, which reads them from files at every
// handshake. The files are in memory, so no copy of the data folder holds a credential.
type tlsFiles struct{ identity, authorities *os.File }

// newTLSFiles returns files that must be closed, even if it fails.
func newTLSFiles(key *clusterkey.Key) (f tlsFiles, err error) {
	identity, authorities, err := key.PEM()
	if err != nil {
		return f, err
	}
	f.identity, err = memoryFile(identity)
	if err != nil {
		return f, err
	}
	f.authorities, err = memoryFile(authorities)
	return f, err
}

func memoryFile(content []byte) (*os.File, error) {
	fd, err := unix.MemfdCreate("steward-tls", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("cannot hold certificates in memory: %w", err)
	}
	file := os.NewFile(uintptr(fd), fmt.Sprintf("/proc/self/fd/%d", fd))
	_, err = file.Write(content)
	return file, err
}

func (f tlsFiles) info() transport.TLSInfo {
	if f.identity == nil {
		return transport.TLSInfo{}
	}
	return transport.TLSInfo{
		CertFile:      f.identity.Name(),
		KeyFile:       f.identity.Name(),
		TrustedCAFile: f.authorities.Name(),
		ServerName:    clusterkey.ServerName,
	}
}

func (f tlsFiles) close() {
	_ = f.identity.Close()
	_ = f.authorities.Close()
}
