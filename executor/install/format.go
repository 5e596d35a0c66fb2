package install

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
)

const recordFormat = 1

// storedRecord is a [Record] as it is on disk. Releases read each other's, so its JSON may only gain fields.
type storedRecord struct {
	Format           int                `json:"format"`
	Content          *manifest.Content  `json:"content"`
	Extra            []unitfile.Setting `json:"extra,omitempty"`
	Shipped          []manifest.Shipped `json:"shipped,omitempty"`
	DropIn           string             `json:"dropIn"`
	ConnectionDropIn string             `json:"connectionDropIn,omitempty"`
	Service          string             `json:"service,omitempty"`
	Paths            []string           `json:"paths"`

	Reload     bool   `json:"reload,omitempty"`
	Loaded     string `json:"loaded,omitempty"`
	Invocation string `json:"invocation,omitempty"`
	Ran        string `json:"ran,omitempty"`
	Hash       string `json:"hash,omitempty"`
	Restart    int64  `json:"restart,omitempty"`
	Restarted  int64  `json:"restarted,omitempty"`
	Refresh    bool   `json:"refresh,omitempty"`
	Refreshing bool   `json:"refreshing,omitempty"`
	Failures   int    `json:"failures,omitempty"`
	Counted    string `json:"counted,omitempty"`
	Launched   bool   `json:"launched,omitempty"`
	Tried      bool   `json:"tried,omitempty"`
	Finished   bool   `json:"finished,omitempty"`
	Skipped    bool   `json:"skipped,omitempty"`
	Restore    bool   `json:"restore,omitempty"`

	CalledOff bool             `json:"calledOff,omitempty"`
	Crashes   int              `json:"crashes,omitempty"`
	Execution record.Execution `json:"execution,omitempty"`
	Judged    string           `json:"judged,omitempty"`
	Began     int64            `json:"began,omitempty"`
	Runs      int              `json:"runs,omitempty"`
}

func encodeRecord(r Record) ([]byte, error) {
	p := r.Progress
	return json.Marshal(storedRecord{
		Format:           recordFormat,
		Content:          r.Content,
		Extra:            r.Extra,
		Shipped:          r.Shipped,
		DropIn:           r.DropIn,
		ConnectionDropIn: r.ConnectionDropIn,
		Service:          r.Service,
		Paths:            r.Paths,

		Reload:     p.Definition == DefinitionStale,
		Loaded:     p.LoadedVersion,
		Invocation: p.Invocation,
		Ran:        p.RunVersion,
		Hash:       p.Hash,
		Restart:    p.RestartAsked,
		Restarted:  p.RestartDone,
		Refresh:    p.Refresh.IsOwed(),
		Refreshing: p.Refresh.IsUnderWay(),
		Failures:   p.Failures,
		Counted:    p.CountedRun,
		Launched:   p.Duty == DutyLaunched,
		Tried:      p.Attempt == AttemptStarted,
		Finished:   p.Attempt == AttemptFinished || p.Attempt == AttemptCalledOff,
		Skipped:    p.Attempt == AttemptSkipped,
		Restore:    p.RestoreOriginal,

		CalledOff: p.Attempt == AttemptCalledOff,
		Crashes:   p.Crashes,
		Execution: p.Execution,
		Judged:    p.JudgedRun,
		Began:     p.RunBegan,
		Runs:      p.Runs,
	})
}

func readRecord(path string) (*Record, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var s storedRecord
	// A field of another type does not keep Unmarshal from reading the format.
	err = json.Unmarshal(data, &s)
	switch {
	case s.Format > recordFormat:
		return nil, fmt.Errorf("%s has format %d, and this stewardd reads up to %d: run the newer stewardd, or reboot to clear it",
			path, s.Format, recordFormat)
	case err != nil || s.Content == nil || s.Content.Name != filepath.Base(path):
		return nil, fmt.Errorf("%s is damaged: reboot, or stop the unit and delete both its files and this one", path)
	}
	return &Record{
		Content:   s.Content,
		Extra:     s.Extra,
		Shipped:   s.Shipped,
		Generated: Generated{Service: s.Service, DropIn: s.DropIn, ConnectionDropIn: s.ConnectionDropIn},
		Paths:     s.Paths,
		Progress:  s.progress(),
	}, nil
}

func (s storedRecord) progress() Progress {
	p := Progress{
		LoadedVersion:   s.Loaded,
		Invocation:      s.Invocation,
		RunVersion:      s.Ran,
		Hash:            s.Hash,
		RestartAsked:    s.Restart,
		RestartDone:     s.Restarted,
		Failures:        s.Failures,
		CountedRun:      s.Counted,
		RestoreOriginal: s.Restore,
		Crashes:         s.Crashes,
		Execution:       s.Execution,
		JudgedRun:       s.Judged,
		RunBegan:        s.Began,
		Runs:            s.Runs,
	}
	if s.Reload {
		p.Definition = DefinitionStale
	}
	if s.Launched {
		p.Duty = DutyLaunched
	}
	if s.Refreshing {
		p.Refresh = RefreshUnderWay
	}
	if s.Refresh {
		p.Refresh = p.Refresh.Owe()
	}
	// The format lets these be set together. A finished job must never run again,
	// and a start that is not accounted for came after the skip.
	switch {
	case s.CalledOff:
		p.Attempt = AttemptCalledOff
	case s.Finished:
		p.Attempt = AttemptFinished
	case s.Tried:
		p.Attempt = AttemptStarted
	case s.Skipped:
		p.Attempt = AttemptSkipped
	}
	return p
}
