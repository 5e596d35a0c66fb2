package journal

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"steward/internal/logs"
)

func at(second int64) time.Time { return time.Unix(second, 0) }

func open(t *testing.T, dir string) *Ledger {
	l, err := OpenLedger(dir)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestLedgerCoversOnlyTheTimesAUnitWasStewards(t *testing.T) {
	dir := t.TempDir()
	l := open(t, dir)
	adopted := Copy{Unit: "old.service"}
	l.Observe([]Copy{adopted, {Unit: "ssh.service", Installed: at(100)}}, at(101))
	l.Observe([]Copy{adopted}, at(200))
	l.Observe([]Copy{adopted, {Unit: "ssh.service", Installed: at(300), BrokenRun: "abc"}}, at(301))
	l.Observe([]Copy{adopted}, at(400))
	l.save()

	l = open(t, dir)
	for second, want := range map[int64]bool{99: false, 100: true, 200: true, 250: false, 300: true, 402: false} {
		if l.covers("ssh.service", at(second)) != want || !l.covers("old.service", at(second)) || l.covers("cron.service", at(second)) {
			t.Errorf("it is wrong about second %d", second)
		}
	}
	if accounts, _ := l.matching([]string{"s*"}); len(accounts) != 1 || accounts["ssh.service"].Failure.Run != "abc" || !slices.Equal(l.Former(), []string{"ssh.service"}) {
		t.Errorf("it has %+v, and %q have left", accounts, l.Former())
	}
}

func TestLedgerIsBounded(t *testing.T) {
	l := open(t, t.TempDir())
	for i := range int64(2 * maxFormer) {
		l.Observe([]Copy{{Unit: fmt.Sprint(i), Installed: at(2 * i)}, {Unit: "often", Installed: at(2 * i)}}, at(2*i))
		l.Observe(nil, at(2*i+1))
	}
	former := l.Former()
	if len(l.accounts) != maxFormer || len(l.accounts["often"].Stays) != maxStays || !slices.Contains(former, fmt.Sprint(2*maxFormer-1)) {
		t.Errorf("it has %d units, and %d stays of one", len(l.accounts), len(l.accounts["often"].Stays))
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
