package agent

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/statefile"
)

func savedFile(stateDir string) statefile.File[record.Saved] {
	return statefile.File[record.Saved]{Path: AssignmentPath(stateDir), Format: 1}
}

// AssignmentPath is where a host keeps its last assignment.
func AssignmentPath(stateDir string) string { return filepath.Join(stateDir, "assignment.json") }

// HasAssignment reports whether a host with this state directory has been a member of a cluster.
func HasAssignment(stateDir string) bool {
	_, err := os.Stat(AssignmentPath(stateDir))
	return err == nil
}

// reportFile keeps the last report that the store took. Like the units, it is gone after a reboot.
func reportFile(runDir string) statefile.File[codec.ReportForm] {
	return statefile.File[codec.ReportForm]{Path: filepath.Join(runDir, "report.json"), Format: 1}
}

// loadSaved reads the host's own assignment. One that came with a cloned disk is another machine's.
func loadSaved(stateDir, machineID string, log *slog.Logger) (record.Saved, error) {
	saved, err := savedFile(stateDir).Load()
	if errors.Is(err, statefile.ErrDamaged) {
		log.Error("leaving every unit as it is until etcd gives a new assignment", "reason", err)
		return record.Saved{}, nil
	}
	if saved.ID != machineID {
		return record.Saved{}, err
	}
	return saved, err
}

// SavedName returns the name that the host has had in a cluster. It is empty if it has had none.
func SavedName(stateDir, machineID string) (string, error) {
	saved, err := loadSaved(stateDir, machineID, slog.New(slog.DiscardHandler)) // [New] logs any damage.
	return saved.Name, err
}
