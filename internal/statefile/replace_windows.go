package statefile

import (
	"io/fs"
	"os"
)

// Replace writes a file. Windows promises no atomic way, and all that steward writes there is under Git.
func Replace(path string, data []byte, mode fs.FileMode) error { return os.WriteFile(path, data, mode) }
