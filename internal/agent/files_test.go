package agent

import (
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"steward/internal/fence"
	"steward/internal/record"
)

// The files in testdata/5ebbed7 were written by that commit's own code, and never change.
func TestTheFirstReleasesFilesOpenWhole(t *testing.T) {
	const old = "testdata/5ebbed7"
	id := Identity{Name: "a", ID: strings.Repeat("a", 32), GuardUnit: fence.Content("/usr/bin/stewardd")}
	saved, err := loadSaved(old, id.ID, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := savedFile(dir).Save(saved); err != nil {
		t.Fatal(err)
	}
	want, _ := os.ReadFile(savedFile(old).Path)
	got, _ := os.ReadFile(savedFile(dir).Path)
	if !saved.Exists() || string(got) != string(want) {
		t.Errorf("the assignment is saved again as\n%s\nwant\n%s", got, want)
	}

	lastReport, err := reportFile(old).Load()
	if err != nil {
		t.Fatal(err)
	}
	report := NewMemory(id, saved, lastReport.Record(), nil, time.Time{}).Report()
	db := report.Copy("db.service")
	if !report.Acted || db.Health != record.Healthy || !db.Confirms(record.Version{Hash: saved.Last["db.service"]}) {
		t.Errorf("after the upgrade the machine first reports %+v", report)
	}
}

func TestAClonedDisksAssignmentIsNotUsed(t *testing.T) {
	saved, err := loadSaved("testdata/5ebbed7", strings.Repeat("b", 32), slog.New(slog.DiscardHandler))
	if err != nil || saved.Exists() {
		t.Errorf("got %+v, %v", saved, err)
	}
}
