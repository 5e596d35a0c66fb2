package clusterkey

import (
	"fmt"
	"path/filepath"
	"slices"
)

// Add is the first step of changing the key: it adds a new key that is trusted
// but does not sign yet. After each step, every machine must be restarted with
// the resulting file before the next step is taken.
func Add(path string) error {
	return edit(path, func(secrets []secret) ([]secret, error) {
		if len(secrets) > 1 {
			return nil, fmt.Errorf("cluster key %q is already being changed; promote the new key and retire the old one first", path)
		}
		return append(secrets, newSecret(secrets[0].serial+1)), nil
	})
}

// Promote is the second step: the newest key signs, and the others stay trusted.
func Promote(path string) error {
	return edit(path, func(secrets []secret) ([]secret, error) {
		if len(secrets) == 1 {
			return nil, fmt.Errorf("cluster key %q holds no new key to promote; add one first", path)
		}
		slices.SortStableFunc(secrets, newestFirst)
		return secrets, nil
	})
}

// Retire is the last step: only the newest key remains.
func Retire(path string) error {
	return edit(path, func(secrets []secret) ([]secret, error) {
		if slices.MinFunc(secrets, newestFirst).serial != secrets[0].serial {
			return nil, fmt.Errorf("cluster key %q still signs with the old key; promote the new one first", path)
		}
		return secrets[:1], nil
	})
}

func newestFirst(a, b secret) int { return b.serial - a.serial }

// edit replaces the keys in a file. If path is a symbolic link, the link stays and its target changes.
func edit(path string, change func([]secret) ([]secret, error)) error {
	secrets, err := read(path)
	if err != nil {
		return err
	}
	secrets, err = change(secrets)
	if err != nil {
		return err
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return write(target, secrets)
}
