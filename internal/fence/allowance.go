package fence

import (
	"encoding/json"
	"os"
	"path/filepath"

	"steward/internal/record"
)

func (f Files) stopPostPath() string { return filepath.Join(string(f), "stop-post.json") }

// StopPost returns what was last recorded. If that cannot be read, no unit has any time.
func (f Files) StopPost() record.StopPostTimes {
	data, _ := os.ReadFile(f.stopPostPath())
	var times record.StopPostTimes
	if json.Unmarshal(data, &times) != nil {
		return nil
	}
	return times
}
