package config

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// isBeingWritten asks for a read lease, which the kernel refuses on a file that is open for writing.
func isBeingWritten(f *os.File) bool {
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}
