package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"steward/internal/statefile"
)

const (
	stateFile   = "state.json"
	stateFormat = 1
)

// state is the content of state.json.
type state struct {
	Format     int      `json:"format"`
	Repository string   `json:"repository"`
	Tip        string   `json:"tip"`
	Packs      []string `json:"packs"` // file names, without an extension
	Keep       []string `json:"keep"`
	Verified   []string `json:"verified,omitempty"`
	Damaged    bool     `json:"damaged,omitempty"`
}

// readState returns the zero state if the file is missing or unreadable. Any
// packs then pass for another repository's, and so are rebuilt.
func readState(dir string) state {
	data, err := os.ReadFile(filepath.Join(dir, stateFile))
	if err != nil {
		return state{}
	}
	var saved state
	if err := json.Unmarshal(data, &saved); err != nil {
		return state{}
	}
	return saved
}

// load opens every pack that can still be read, and deletes the others.
func (s *Store) load() error {
	if err := os.MkdirAll(s.cfg.Dir, 0o700); err != nil {
		return fmt.Errorf("cannot make the folder for the clone: %w", err)
	}
	saved := readState(s.cfg.Dir)
	if saved.Format > stateFormat {
		return fmt.Errorf("the clone in %s has format %d, from a newer stewardd: upgrade, or delete that folder", s.cfg.Dir, saved.Format)
	}
	files, err := fs.Glob(os.DirFS(s.cfg.Dir), "*"+packExt)
	if err != nil {
		return err
	}
	clone := newClone(s.cfg.Cache)
	for _, name := range inOrderOfAge(files, saved.Packs) {
		path := filepath.Join(s.cfg.Dir, name)
		loaded, err := loadPack(path, s.cfg.Cache)
		if err != nil {
			removePack(path)
			continue
		}
		clone.packs = append(clone.packs, loaded)
	}

	names := packNames(clone)
	lostPack := slices.ContainsFunc(saved.Packs, func(name string) bool { return !slices.Contains(names, name) })
	otherRepository := len(names) > 0 && saved.Repository != s.cfg.Repository
	clone.damaged.Store(saved.Damaged || lostPack || otherRepository)
	if tip := plumbing.NewHash(saved.Tip); clone.Has(tip) {
		clone.tip = tip
	}
	s.current = clone
	s.kept = saved.Keep
	s.verified = saved.Verified
	return nil
}

// inOrderOfAge returns the names of the packs in files. The listed ones come first and in the list's
// order, since the time in a name is wrong if the clock was.
func inOrderOfAge(files, listed []string) []string {
	var names []string
	for _, name := range listed {
		if slices.Contains(files, name+packExt) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, file := range files {
		if name := strings.TrimSuffix(file, packExt); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Save makes the current clone and the lists of kept and of verified commits durable. If a pack
// has been deleted behind the store's back, it marks the clone as damaged.
func (s *Store) Save() error {
	s.saving.Lock()
	defer s.saving.Unlock()
	s.mu.Lock()
	clone := s.current
	kept, verified := s.kept, s.verified
	s.mu.Unlock()

	for _, p := range clone.packs {
		err := p.sync()
		if errors.Is(err, fs.ErrNotExist) {
			clone.damaged.Store(true)
		} else if err != nil {
			return diskError(err)
		}
	}
	data, err := json.Marshal(state{
		Format:     stateFormat,
		Repository: s.cfg.Repository,
		Tip:        clone.tip.String(),
		Packs:      packNames(clone),
		Keep:       kept,
		Verified:   verified,
		Damaged:    clone.Damaged(),
	})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.cfg.Dir, 0o700); err != nil {
		return diskError(err)
	}
	return diskError(statefile.Replace(filepath.Join(s.cfg.Dir, stateFile), data, 0o600))
}

func packNames(c *Clone) []string {
	names := make([]string, len(c.packs))
	for i, p := range c.packs {
		names[i] = filepath.Base(p.path)
	}
	return names
}
