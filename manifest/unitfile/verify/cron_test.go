package verify

import (
	"slices"
	"strings"
	"testing"
)

func TestCronLinesGetTheirCalendars(t *testing.T) {
	for line, want := range map[string]string{
		"* * * * *":                    "*-*-* *:*:00",
		"*/5 * * * *":                  "*-*-* *:00/5:00",
		`"0 */6 * * *"`:                "*-*-* 00/6:00:00",
		"*/45 * * * *":                 "*-*-* *:00,45:00",
		"30 2 * * 1-5 /usr/bin/backup": "Mon..Fri *-*-* 02:30:00",
		"0 9-17/4 * JAN,jul sun":       "Sun *-01,07-* 09,13,17:00:00",
		"0 0 * * 0-2":                  "Mon,Tue,Sun *-*-* 00:00:00",
		"0 0 * * 5-7":                  "Fri..Sun *-*-* 00:00:00",
		"0 0 */2 * 1":                  "Mon *-*-01/2 00:00:00",
		"0 0 1,15 * 1":                 "*-*-01,15 00:00:00 | Mon *-*-* 00:00:00",
		"@weekly":                      "Sun 00:00",
		"@reboot":                      "",
		"0 0 12 * * ?":                 "",
		"60 * * * *":                   "",
		"*/0 * * * *":                  "",
		"* * * *":                      "",
	} {
		if got := strings.Join(eventsOfCron(line), " | "); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func FuzzCron(f *testing.F) {
	for _, line := range []string{"*/5 * * * *", "1-59/7,3 2/4 1,15 jan-jun 5-7 run", "@daily"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if events := eventsOfCron(line); slices.ContainsFunc(events, func(event string) bool { return checkCalendar(event) != nil }) {
			t.Fatalf("%q gives %q, which is not valid", line, events)
		}
	})
}
