package unitfile

import (
	"testing"
	"time"
)

func TestTimeSpans(t *testing.T) {
	const refused = -1
	for text, want := range map[string]struct{ duration, cut time.Duration }{
		"90":        {90 * time.Second, 90 * time.Second},
		"1min 30s":  {90 * time.Second, 90 * time.Second},
		"1h30m":     {90 * time.Minute, 90 * time.Minute},
		" .5 hours": {30 * time.Minute, 30 * time.Minute},
		"0.25d":     {6 * time.Hour, 6 * time.Hour},
		"30d":       {30 * day, MaxTimeSpan},
		"1y":        {year, refused},
		"1000y":     {refused, refused},
		"infinity":  {refused, refused},
		"5 mins":    {refused, refused},
		"-5s":       {refused, refused},
		"5.s":       {refused, refused},
		"s":         {refused, refused},
		"":          {refused, 0},
		"1.5.5":     {refused, 2 * time.Second},
	} {
		if got, ok := ParseDuration(text); ok != (want.duration != refused) || ok && got != want.duration {
			t.Errorf("ParseDuration(%q) = %v, %v", text, got, ok)
		}
		if got, ok := ParseTimeSpan(text); ok != (want.cut != refused) || ok && got != want.cut {
			t.Errorf("ParseTimeSpan(%q) = %v, %v", text, got, ok)
		}
	}
}

func FuzzTimeSpans(f *testing.F) {
	for _, text := range []string{"1min 30s", "+.5µs", "1.5.5", "infinity", "99999999999999999999y"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		cut, _ := ParseTimeSpan(text)
		duration, ok := ParseDuration(text)
		if cut < 0 || cut > MaxTimeSpan || duration < 0 || ok && (cut > duration || !IsTimeSpan(text)) {
			t.Fatalf("%q is %v, and %v when it is cut", text, duration, cut)
		}
	})
}
