package journal

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"steward/executor"
	"steward/internal/logs"
	"steward/internal/record"
)

func at(second int64) time.Time { return time.Unix(second, 0) }

func open(t *testing.T, dir, boot string, now int64) *Ledger {
	l, err := OpenLedger(dir, boot, at(now))
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestLedgerCoversOnlyWhatWasStewards(t *testing.T) {
	dir := t.TempDir()
	l := open(t, dir, "boot-1", 90)
	observe := func(now int64, ssh executor.Tenancy) {
		ssh.Unit = "ssh.service"
		l.Observe([]executor.Tenancy{ssh, {Unit: "old.service", IsStewards: true, Run: "found"}}, at(now))
	}
	// steward takes the unit over and gives it back; takes it again, and is displaced; and has it when the power fails.
	observe(101, executor.Tenancy{IsStewards: true, InstalledAt: at(100), Run: "host-1", HostsRun: "host-1"})
	observe(102, executor.Tenancy{IsStewards: true, InstalledAt: at(100), Run: "ours-1", HostsRun: "host-1"})
	observe(200, executor.Tenancy{Run: "ours-1", HostsRun: "host-1"})
	observe(300, executor.Tenancy{IsStewards: true, InstalledAt: at(300), Run: "ours-2"})
	l.NoteFailure("ssh.service", Failure{Run: "ours-2"})
	observe(400, executor.Tenancy{Run: "host-3", HostsRun: "host-3"})
	observe(500, executor.Tenancy{IsStewards: true, InstalledAt: at(500), Run: "ours-3"})
	l.save()
	l = open(t, dir, "boot-2", 700)

	for written, want := range map[string]bool{
		"ssh 99 boot1 -": false, "ssh 101 boot1 host-1": false, "ssh 101 boot1 -": true, "ssh 150 boot1 other": true,
		"ssh 200 boot1 ours-1": true, "ssh 200 boot1 host-2": false, "ssh 200 boot1 -": false,
		"ssh 350 boot1 ours-2": true, "ssh 399 boot1 host-3": false, "ssh 450 boot1 host-3": false,
		"ssh 600 boot1 other": true, "ssh 650 boot2 host-4": false,
		"old 10 boot1 found": true, "old 10 boot1 unknown": false, "old 150 boot1 later": true,
		"cron 150 boot1 -": false, "stewardd 1 boot0 -": true,
	} {
		var asked line
		var second int64
		if _, err := fmt.Sscan(written, &asked.Unit, &second, &asked.boot, &asked.run); err != nil {
			t.Fatal(err)
		}
		asked.Unit, asked.Time, asked.run = asked.Unit+".service", at(second), strings.TrimPrefix(asked.run, "-")
		if l.covers(asked) != want {
			t.Errorf("it is wrong about %q", written)
		}
	}
	if accounts, _ := l.matching([]string{"s*"}); len(accounts) != 1 || accounts["ssh.service"].Failure.Run != "ours-2" || len(l.Former()) != 2 {
		t.Errorf("it has %+v, and %q have left", accounts, l.Former())
	}
}

func TestLedgerIsBounded(t *testing.T) {
	l := open(t, t.TempDir(), "boot", 0)
	for i := range int64(2 * maxFormer) {
		l.Observe([]executor.Tenancy{{Unit: fmt.Sprint(i), IsStewards: true}, {Unit: "often", IsStewards: true}}, at(2*i))
		l.Observe(nil, at(2*i+1))
	}
	former := l.Former()
	if len(l.accounts) != maxFormer || len(l.accounts["often"].Stays) != maxStays || !slices.Contains(former, fmt.Sprint(2*maxFormer-1)) {
		t.Errorf("it has %d units, and %d stays of one", len(l.accounts), len(l.accounts["often"].Stays))
	}
}

func TestLinesOfAFailureAreOfItsRun(t *testing.T) {
	// Each word is a line, a second after the last. It begins with its run, and systemd's end in "." or, if it complains, "!".
	for name, c := range map[string]struct {
		journal string
		failure Failure
		want    string
	}{
		"a job that ran well before": {"1start. 1fine 1end. 2start. 2full 2failed! 3start. 3fine", Failure{Run: "2"}, "2full 2failed!"},
		"a run after a crash":        {"1start. 1bad 1failed! 2start. 2bad 2failed! 3start. 3hello", Failure{Run: "3"}, "2bad 2failed! 3hello"},
		"an unhealthy version":       {"1start. 1old 2start. 2new 2slow 2stop. 3start. 3old", Failure{Run: "2", Installed: at(2)}, "2new 2slow"},
		"a run that is rotated away": {"5start. 5fine", Failure{Run: "2"}, ""},
	} {
		found := newTail(record.LogQuery{Last: 10, Failure: true}, map[string]account{"a": {Failure: c.failure}}, at(100))
		for i, word := range slices.Backward(strings.Fields(c.journal)) {
			l := line{Entry: logs.Entry{Time: at(int64(i)), Unit: "a", Text: word}, run: word[:1]}
			l.speaker = map[byte]speaker{'.': systemdRoutine, '!': systemdComplaint}[word[len(word)-1]]
			if found.take(l) != nil {
				break
			}
		}
		var texts []string
		for _, e := range slices.Backward(found.lines) {
			texts = append(texts, e.Text)
		}
		if got := strings.Join(texts, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestLastLinesAreBoundedInBytes(t *testing.T) {
	found, long := newTail(record.LogQuery{Last: logs.MaxLast}, nil, at(1)), line{Entry: logs.Entry{Text: strings.Repeat("x", logs.MaxText)}}
	var err error
	for err == nil {
		err = found.take(long)
	}
	if len(found.lines) != logs.MaxHeld/logs.MaxText+1 || !strings.Contains(err.Error(), "ask for fewer") {
		t.Errorf("after %d lines: %v", len(found.lines), err)
	}
}

var records = map[string]string{
	`{"_PID":"7","_SYSTEMD_UNIT":"a.service","_SYSTEMD_INVOCATION_ID":"r","MESSAGE":"plain\n"}`:            "a.service r plain",
	`{"_PID":"7","_SYSTEMD_UNIT":"a.service","MESSAGE":[27,104,105]}`:                                      "a.service  \x1bhi",
	`{"_PID":"7","_SYSTEMD_UNIT":"a.service","MESSAGE":["first",[27]]}`:                                    "a.service  first",
	`{"_PID":"7","_SYSTEMD_UNIT":"a.service","MESSAGE":null}`:                                              "a.service  ",
	`{"_PID":"7","_SYSTEMD_UNIT":"a.service","UNIT":"b.service","MESSAGE":"forged"}`:                       "a.service  forged",
	`{"_PID":"1","_SYSTEMD_UNIT":"init.scope","UNIT":"b.service","INVOCATION_ID":"r","MESSAGE":"Started"}`: "b.service r Started",
}

func TestRecords(t *testing.T) {
	for record, want := range records {
		tooLong := `{"MESSAGE":"` + strings.Repeat("x", 3*maxRecord) + "\"}\n"
		var got []string
		err := readRecords(strings.NewReader(tooLong+record+"\n"), func(l line) error {
			got = append(got, l.Unit+" "+l.run+" "+l.Text)
			return nil
		})
		if err != nil || !slices.Equal(got, []string{want}) {
			t.Errorf("%s gives %q, %v", record, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for record := range records {
		f.Add([]byte(record))
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		if l, err := parse(record); err == nil && len(l.Text) > logs.MaxText+len("…") {
			t.Errorf("the text has %d bytes", len(l.Text))
		}
	})
}
