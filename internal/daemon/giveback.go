package daemon

import (
	"path/filepath"

	"steward/executor/install"
)

// RestoreOriginals puts back the host's files that shipped ones stand in for, as the package's removal does.
// It lists their paths, and the files that it had to set aside. It fails while a stewardd uses the state directory.
func RestoreOriginals(stateDir string) (restored []string, displaced []install.Displaced, err error) {
	stateDir, err = filepath.Abs(stateDir)
	if err != nil {
		return nil, nil, err
	}
	unlock, err := lockStateDir(stateDir)
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	store, err := install.Open("/", stateDir)
	if err != nil {
		return nil, nil, err
	}
	restored, err = store.RestoreOriginals()
	return restored, store.TakeDisplaced(), err
}
