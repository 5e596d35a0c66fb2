package gitsync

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
	"github.com/google/renameio/v2"
)

const (
	stateFile   = "state.json"
	stateFormat = 1
)

// state is written after the packs that it lists have reached the disk.
type state struct {
	Format     int      `json:"format"`
	Repository string   `json:"repository"`
	Tip        string   `json:"tip"`
	Packs      []string `json:"packs"`
	Keep       []string `json:"keep"`
	Damaged    bool     `json:"damaged,omitempty"`
}

// load opens every pack that can still be read. If any is lost, the rest serve
// until a fetch has rebuilt the clone.
func (s *Source) load() error {
	if err := os.MkdirAll(s.cfg.Dir, 0o700); err != nil {
		return fmt.Errorf("cannot make the folder for the clone: %w", err)
	}
	var st state
	if data, err := os.ReadFile(filepath.Join(s.cfg.Dir, stateFile)); err != nil || json.Unmarshal(data, &st) != nil {
		st = state{}
	}
	if st.Format > stateFormat {
		return fmt.Errorf("the clone in %s has format %d, from a newer stewardd: upgrade, or delete that folder", s.cfg.Dir, st.Format)
	}
	files, err := fs.Glob(os.DirFS(s.cfg.Dir), "*"+packExt)
	if err != nil {
		return err
	}
	c := s.emptyClone()
	for _, file := range files {
		path := filepath.Join(s.cfg.Dir, strings.TrimSuffix(file, packExt))
		if p, err := loadPack(path, s.cache); err == nil {
			c.packs = append(c.packs, p)
		} else {
			(&pack{path: path}).remove()
		}
	}
	names := c.packNames()
	lost := slices.ContainsFunc(st.Packs, func(name string) bool { return !slices.Contains(names, name) })
	foreign := len(names) > 0 && st.Repository != Identity(s.cfg.URL)
	c.damaged.Store(st.Damaged || lost || foreign)
	if tip := plumbing.NewHash(st.Tip); c.has(tip) {
		c.tip = tip
	}
	s.clone, s.keep = c, st.Keep
	return nil
}

// saveSoon keeps the disk's latency off the path from a push to a process.
func (s *Source) saveSoon() {
	s.spawn(func() {
		if err := s.save(); err != nil {
			s.cfg.Log.Warn("cannot save the clone", "error", err)
		}
	})
}

func (s *Source) save() error {
	s.saving.Lock()
	defer s.saving.Unlock()
	s.mu.Lock()
	c, keep := s.clone, s.keep
	s.mu.Unlock()
	for _, p := range c.packs {
		if err := p.sync(); errors.Is(err, fs.ErrNotExist) {
			c.damaged.Store(true)
		} else if err != nil {
			return diskError(err)
		}
	}
	if err := os.MkdirAll(s.cfg.Dir, 0o700); err != nil {
		return diskError(err)
	}
	data, err := json.Marshal(state{stateFormat, Identity(s.cfg.URL), c.tip.String(), c.packNames(), keep, c.damaged.Load()})
	if err != nil {
		return err
	}
	return diskError(renameio.WriteFile(filepath.Join(s.cfg.Dir, stateFile), data, 0o600, renameio.WithTempDir(s.cfg.Dir)))
}

func (c *clone) packNames() []string {
	names := make([]string, len(c.packs))
	for i, p := range c.packs {
		names[i] = filepath.Base(p.path)
	}
	return names
}
