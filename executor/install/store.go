package install

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"sync"
)

const (
	// These are not under /run/steward, which systemd removes when it is a RuntimeDirectory=.
	runtimeDir = "/run/steward-units"
	recordDir  = runtimeDir + "/records"
	barDir     = runtimeDir + "/barred"
)

// Store holds the records of one host.
type Store struct {
	root     string
	stateDir string
	claims   map[string]*claim // by path
	records  map[string]*Record
	unsaved  map[string]bool
	barred   map[string]bool
	// displaced is for [Store.TakeDisplaced].
	displaced []Displaced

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
		s.remember(name, r)
	}
	names, err = s.list(barDir)
	for _, name := range names {
		s.barred[name] = true
	}
	return s, cmp.Or(err, s.readClaims())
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
	if err := remove(s.at(ticketPath(name))); err != nil {
		return err
	}
	if err := remove(s.at(recordDir, name)); err != nil {
		return err
	}
	s.remember(name, nil)
	return nil
}

// ScratchDir returns a folder in memory, for files that their maker removes.
func (s *Store) ScratchDir() (string, error) {
	return s.at(runtimeDir), os.MkdirAll(s.at(runtimeDir), 0o755)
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
	data, err := encodeRecord(r)
	if err != nil {
		return err
	}
	if err := write(s.at(recordDir, r.Content.Name), data, 0o600); err != nil {
		return err
	}
	s.remember(r.Content.Name, &r)
	return nil
}

// remember replaces a record in memory; nil deletes it.
func (s *Store) remember(name string, r *Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.records[name]; old != nil {
		for _, path := range old.Paths {
			s.owners[path]--
			if s.owners[path] == 0 {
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
