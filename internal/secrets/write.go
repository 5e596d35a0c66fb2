package secrets

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
)

// replaceAll writes every file beside its place before it renames any, so that a full disk or a read-only
// folder changes nothing. Each file is whole at all times, even if the host loses power.
func (t *Tree) replaceAll(files map[string][]byte) error {
	names := slices.Sorted(maps.Keys(files))
	staged := map[string]string{}
	defer func() {
		for _, temp := range staged {
			_ = t.root.Remove(temp) // What cannot be removed holds only ciphertext.
		}
	}()
	for _, name := range names {
		staged[name] = path.Join(path.Dir(name), ".stewardd-"+rand.Text())
		if err := t.create(staged[name], files[name]); err != nil {
			return fmt.Errorf("nothing has changed: cannot write %s: %w", name, withoutPath(err))
		}
	}
	for i, name := range names {
		if err := t.root.Rename(staged[name], name); err != nil {
			return fmt.Errorf("cannot replace %s, after %d of %d files: %w; no secret is lost, so mend that and run this again", name, i, len(names), withoutPath(err))
		}
		delete(staged, name)
	}
	return nil
}

func (t *Tree) create(name string, data []byte) error {
	if err := t.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	f, err := t.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return cmp.Or(err, f.Sync(), f.Close())
}

// withoutPath drops the name of a temporary file from an error.
func withoutPath(err error) error { return cmp.Or(errors.Unwrap(err), err) }
