// Package install keeps the files that steward writes for systemd, and the record of them.
//
// A record is saved before its files are written and deleted after they are gone, so a crash
// at any point leaves no file without an owner. Both live under /run: they vanish together at
// a reboot, and need no fsync. Shipped files outlast a reboot, so each has a durable claim as well.
//
// A [Store] has one user at a time, except that [Store.Scan] may be called from any goroutine.
package install

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"steward/manifest"
)

const (
	format = 1

	// These are not under /run/steward, which systemd removes when it is a RuntimeDirectory=.
	runtimeDir = "/run/steward-units"
	recordDir  = runtimeDir + "/records"
	barDir     = runtimeDir + "/barred"
)

// Record is what steward has installed for one copy. The records that a [Store] returns are read-only.
type Record struct {
	Format  int                `json:"format"`
	Content *manifest.Content  `json:"content"`
	Extra   []manifest.Setting `json:"extra,omitempty"`
	// Shipped are the files of Files=, with their templates filled in.
	Shipped []manifest.Shipped `json:"shipped,omitempty"`
	Generated
	// Paths lists every file that steward may have written. It is empty once they are removed.
	Paths []string `json:"paths"`
	Progress
}

// Generated are the drop-ins that steward adds.
type Generated struct {
	DropIn string `json:"dropIn"`
	// ConnectionDropIn is for the service template of an Accept=yes socket.
	ConnectionDropIn string `json:"connectionDropIn,omitempty"`
}

// Progress is how far systemd has come with a record's content.
type Progress struct {
	// Reload is set while systemd may hold something other than what the files say.
	Reload bool `json:"reload,omitempty"`
	// Loaded is the version that systemd is known to have read.
	Loaded string `json:"loaded,omitempty"`
	// Invocation is systemd's ID for the latest run seen, and Ran the version that it
	// began with, if that is certain. A restart is owed while Ran is not the content's version.
	Invocation string `json:"invocation,omitempty"`
	Ran        string `json:"ran,omitempty"`
	// Hash is that of the latest content that was loaded and owed no restart.
	Hash string `json:"hash,omitempty"`
	// Restart is the latest request for a restart, and Restarted the latest that owed none.
	Restart   int64 `json:"restart,omitempty"`
	Restarted int64 `json:"restarted,omitempty"`
	// Refresh is set while the run is owed a reload-or-restart, and Refreshing while it is getting one.
	Refresh    bool `json:"refresh,omitempty"`
	Refreshing bool `json:"refreshing,omitempty"`
	// Failures counts those since the hash changed or Restart rose.
	// Counted is the last run among them that steward did not start.
	Failures int    `json:"failures,omitempty"`
	Counted  string `json:"counted,omitempty"`
	// Launched is set while steward answers for the unit being active.
	Launched bool `json:"launched,omitempty"`
	// Tried is set from a start of this version until its end is accounted for.
	Tried bool `json:"tried,omitempty"`
	// Finished marks a oneshot that has run, and Skipped a unit with an unmet condition.
	// systemd forgets both as soon as it unloads the unit.
	Finished bool `json:"finished,omitempty"`
	Skipped  bool `json:"skipped,omitempty"`
	// Restore is set if the host's own unit was active when steward took over.
	Restore bool `json:"restore,omitempty"`
}

// Store holds the records of one host.
type Store struct {
	root     string
	stateDir string
	claims   map[string]*claim // by path
	records  map[string]*Record
	unsaved  map[string]bool
	barred   map[string]bool

	mu     sync.Mutex
	owners map[string]int // how many records list each path; sockets can share a service template
}

// Open reads the records of the host whose file system begins at root. It writes nothing.
func Open(root, stateDir string) (*Store, error) {
	s := &Store{
		root:     root,
		stateDir: stateDir,
		claims:   map[string]*claim{},
		records:  map[string]*Record{},
		unsaved:  map[string]bool{},
		barred:   map[string]bool{},
		owners:   map[string]int{},
	}
	names, err := s.list(recordDir)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		r, err := readRecord(s.at(recordDir, name))
		if err != nil {
			return nil, err
		}
		s.keep(name, r)
	}
	names, err = s.list(barDir)
	for _, name := range names {
		s.barred[name] = true
	}
	return s, cmp.Or(err, s.readClaims())
}

func readRecord(path string) (*Record, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var r Record
	// A field of another type does not keep Unmarshal from reading the format.
	err = json.Unmarshal(data, &r)
	switch {
	case r.Format > format:
		return nil, fmt.Errorf("%s has format %d, and this stewardd reads up to %d: run the newer stewardd, or reboot to clear it",
			path, r.Format, format)
	case err != nil || r.Content == nil || r.Content.Name != filepath.Base(path):
		return nil, fmt.Errorf("%s is damaged: reboot, or stop the unit and delete both its files and this one", path)
	}
	return &r, nil
}

// Records returns the records by name. The map is the store's own, and changes with it.
func (s *Store) Records() map[string]*Record { return s.records }

// Note updates a record's progress. If the disk refuses it, it still holds in memory and
// [Store.Flush] tries again. Losing it costs at most a repeated reload or start.
func (s *Store) Note(name string, p Progress) {
	if r := s.records[name]; r != nil && r.Progress != p {
		r.Progress = p
		s.unsaved[name] = true
	}
}

// Flush saves the progress that was noted.
func (s *Store) Flush() error {
	for _, name := range slices.Sorted(maps.Keys(s.unsaved)) {
		if err := s.save(*s.records[name]); err != nil {
			return err
		}
	}
	return nil
}

// Forget deletes the record of a copy whose files are removed.
func (s *Store) Forget(name string) error {
	if err := s.Bar(name, false); err != nil {
		return err
	}
	if err := remove(s.at(recordDir, name)); err != nil {
		return err
	}
	s.keep(name, nil)
	return nil
}

// Barred reports whether the unit is barred from starting.
func (s *Store) Barred(name string) bool { return s.barred[name] }

// Bar makes systemd refuse every start of the unit, whoever asks, or lifts that. It needs no reload.
func (s *Store) Bar(name string, barred bool) error {
	if !barred {
		delete(s.barred, name)
		return remove(s.at(barDir, name))
	}
	s.barred[name] = true
	return write(s.at(barDir, name), nil, 0o644)
}

func (s *Store) save(r Record) error {
	r.Format = format
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := write(s.at(recordDir, r.Content.Name), data, 0o600); err != nil {
		return err
	}
	s.keep(r.Content.Name, &r)
	return nil
}

// keep replaces a record in memory; nil deletes it.
func (s *Store) keep(name string, r *Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.records[name]; old != nil {
		for _, path := range old.Paths {
			if s.owners[path]--; s.owners[path] == 0 {
				delete(s.owners, path)
			}
		}
	}
	delete(s.unsaved, name)
	delete(s.records, name)
	if r != nil {
		s.records[name] = r
		for _, path := range r.Paths {
			s.owners[path]++
		}
	}
}
