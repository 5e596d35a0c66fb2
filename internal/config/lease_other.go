//go:build !linux

package config

import "os"

// isBeingWritten cannot tell, and only a host needs to.
func isBeingWritten(*os.File) bool { return false }
