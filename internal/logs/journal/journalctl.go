package journal

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"steward/internal/logs"
)

// maxRecord has room for the longest line that journald makes of a stream, even if none of it is text.
const maxRecord = 256 << 10

const syncTimeout = 2 * time.Second

// errEnough ends a scan early, and is no failure.
var errEnough = errors.New("enough")

// A line is an entry of the journal.
type line struct {
	logs.Entry
	// boot and run are the IDs of the host's boot and the unit's run. journald may not have learnt the run of a program
	// that has ended at once.
	boot, run string
	speaker   speaker
}

// A speaker is who has written a line.
type speaker int

const (
	program speaker = iota
	// systemdRoutine is what systemd says of every start and stop, and systemdComplaint all else that it says of a unit.
	systemdRoutine
	systemdComplaint
)

// fields are those of journalctl's JSON. The ones that begin with "_" come from journald, and no program can forge them.
type fields struct {
	Microseconds int64 `json:"__REALTIME_TIMESTAMP,string"`
	Boot         value `json:"_BOOT_ID"`
	PID          value `json:"_PID"`
	OwnUnit      value `json:"_SYSTEMD_UNIT"`
	OwnRun       value `json:"_SYSTEMD_INVOCATION_ID"`
	AboutUnit    value `json:"UNIT"`
	AboutRun     value `json:"INVOCATION_ID"`
	Priority     value `json:"PRIORITY"`
	Message      value `json:"MESSAGE"`
}

const wantedFields = "_PID,_SYSTEMD_UNIT,_SYSTEMD_INVOCATION_ID,UNIT,INVOCATION_ID,PRIORITY,MESSAGE"

// A value is a field as journalctl prints it: a string, an array of bytes if it is not printable, or an array of
// those if the entry has the field twice.
type value string

func (v *value) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(v))
	}
	var raw []byte
	if len(data) > 1 && data[1] != '"' && json.Unmarshal(data, &raw) == nil {
		*v = value(raw)
		return nil
	}
	var several []value
	if err := json.Unmarshal(data, &several); err != nil || len(several) == 0 {
		return err
	}
	*v = several[0]
	return nil
}

// parse reads one of journalctl's records. What systemd says about a unit counts as that unit's.
func parse(record []byte) (line, error) {
	var f fields
	if err := json.Unmarshal(record, &f); err != nil {
		return line{}, err
	}
	const informational = "6"
	unit, run, speaker := f.OwnUnit, f.OwnRun, program
	if f.PID == "1" {
		unit, run, speaker = f.AboutUnit, f.AboutRun, systemdComplaint
	}
	if f.PID == "1" && f.Priority == informational {
		speaker = systemdRoutine
	}
	text := strings.TrimRight(string(f.Message), "\r\n")
	if len(text) > logs.MaxText {
		text = text[:logs.MaxText] + "…"
	}
	entry := logs.Entry{Time: time.UnixMicro(f.Microseconds).UTC(), Unit: string(unit), Text: text}
	return line{Entry: entry, boot: string(f.Boot), run: string(run), speaker: speaker}, nil
}

// awaitPendingLines gives journald a moment to write what it has been sent. A failure is asked about as soon as it
// is reported, and a busy journald can be slower than that.
func awaitPendingLines(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	_ = exec.CommandContext(ctx, "journalctl", "--sync").Run() // The lines that are there are still of use.
}

// scan runs journalctl on some units from a time on, and gives take each line until that returns an error.
func scan(ctx context.Context, units []string, since time.Time, flags []string, take func(line) error) error {
	args := append([]string{"--output=json", "--all", "--output-fields=" + wantedFields, "--namespace=*", "--quiet", "--no-pager"}, flags...)
	if since.Unix() > 0 {
		args = append(args, fmt.Sprintf("--since=@%d", since.Unix()))
	}
	for _, unit := range units {
		args = append(args, "--unit="+unit)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := exec.CommandContext(ctx, "journalctl", args...)
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := readRecords(output, take); err != nil {
		cancel()
		_ = cmd.Wait() // It has been killed.
		if errors.Is(err, errEnough) {
			return nil
		}
		return err
	}
	if err := cmd.Wait(); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("journalctl: %w: %.200s", err, strings.TrimSpace(complaint.String())))
	}
	return nil
}

// readRecords passes over a record that is too long, which only a program that speaks to journald itself can make.
func readRecords(output io.Reader, take func(line) error) error {
	records := bufio.NewReaderSize(output, maxRecord)
	for {
		record, err := records.ReadSlice('\n')
		isTooLong := errors.Is(err, bufio.ErrBufferFull)
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = records.ReadSlice('\n')
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if isTooLong {
			continue
		}
		l, err := parse(record)
		if err != nil {
			return fmt.Errorf("cannot read journalctl's answer: %w", err)
		}
		if err := take(l); err != nil {
			return err
		}
	}
}
