package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"steward/internal/cluster"
	"steward/internal/record"
)

const endedBootPrefix = "ended-boot-"

// EndedBootMark is the empty file which says that a boot is over, with all its units. Whichever disk has the
// file, that is true, so it spares a reboot the wait that a clone needs.
func EndedBootMark(stateDir, boot string) string {
	return filepath.Join(stateDir, endedBootPrefix+filepath.Base(boot))
}

func endedBoots(stateDir string) []string {
	entries, _ := os.ReadDir(stateDir) // Without its mark, a boot is waited out.
	var boots []string
	for _, entry := range entries {
		if boot, is := strings.CutPrefix(entry.Name(), endedBootPrefix); is {
			boots = append(boots, boot)
		}
	}
	return boots
}

// forgetBoots removes marks once the store names the present boot.
func forgetBoots(stateDir string, boots []string) {
	for _, boot := range boots {
		_ = os.Remove(EndedBootMark(stateDir, boot)) // The next join tries again.
	}
}

// refusalIn is the reason why the store has turned the machine away. It is zero for any other error.
func refusalIn(joinError error) record.Reason {
	refused, _ := errors.AsType[cluster.RefusedError](joinError)
	return refused.Reason
}

// Reclaim takes an operator's word that the boot which keeps this one from its name is over.
func (a *Agent) Reclaim() error {
	err := a.JoinError()
	refusal := refusalIn(err)
	switch {
	case err == nil:
		return fmt.Errorf("this host already has the name %q; run this on the host that waits for it", a.Name)
	case refusal.Code != record.AwaitsEarlierBoot && refusal.Code != record.EarlierBootMayRun:
		return fmt.Errorf("this host is not waiting for another boot: %w", err)
	}
	a.Log.Warn("taking over the name", "machine", a.Name, "reason", "an operator says that boot "+refusal.Value+" is over")
	return os.WriteFile(EndedBootMark(a.StateDir, refusal.Value), nil, 0o600)
}
