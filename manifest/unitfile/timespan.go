package unitfile

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// MaxTimeSpan is the longest time that [ParseTimeSpan] returns.
const MaxTimeSpan = 24 * time.Hour

const (
	day   = 24 * time.Hour
	week  = 7 * day
	year  = 365*day + 6*time.Hour
	month = year / 12
	// maxNanoseconds is more than systemd can count: it has 64 bits for microseconds.
	maxNanoseconds = math.MaxUint64 * float64(time.Microsecond)
)

var timeUnits = map[string]time.Duration{
	"us": time.Microsecond, "usec": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond,
	"ms": time.Millisecond, "msec": time.Millisecond,
	"": time.Second, "s": time.Second, "sec": time.Second, "second": time.Second, "seconds": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hour": time.Hour, "hours": time.Hour,
	"d": day, "day": day, "days": day, "w": week, "week": week, "weeks": week,
	"M": month, "month": month, "months": month, "y": year, "year": year, "years": year,
}

// timeSpan is what [scanTimeSpan] has read.
type timeSpan struct {
	nanoseconds float64
	// largestUnit is zero for a text with no number.
	largestUnit time.Duration
	// runsTogether is set if a number directly follows another, as in "1.5.5".
	runsTogether bool
}

// scanTimeSpan adds up numbers, each with a unit or else in seconds.
func scanTimeSpan(text string) (span timeSpan, ok bool) {
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimLeftFunc(text, unicode.IsSpace) {
		digits, afterNumber := cutDecimal(text)
		atUnit := strings.TrimLeftFunc(afterNumber, unicode.IsSpace)
		text = strings.TrimLeftFunc(atUnit, unicode.IsLetter)
		unit := timeUnits[atUnit[:len(atUnit)-len(text)]]
		if digits == "" || unit == 0 {
			return timeSpan{}, false
		}
		number, _ := strconv.ParseFloat(digits, 64) // A number that is too large gives infinity.
		span.nanoseconds += number * float64(unit)
		span.largestUnit = max(span.largestUnit, unit)
		span.runsTogether = span.runsTogether || text != "" && text == afterNumber
	}
	return span, true
}

// cutDecimal cuts a number such as 5, +5, 1.5 or .5 off the front of text. It is empty if there is none.
func cutDecimal(text string) (number, rest string) {
	const digits = "0123456789"
	unsigned := strings.TrimPrefix(text, "+")
	rest = strings.TrimLeft(unsigned, digits)
	if rest == unsigned {
		rest = text
	}
	if fraction, has := strings.CutPrefix(rest, "."); has && strings.IndexAny(fraction, digits) == 0 {
		rest = strings.TrimLeft(fraction, digits)
	}
	return text[:len(text)-len(rest)], rest
}

// isValid reports whether systemd would have read the span.
func (s timeSpan) isValid() bool {
	return s.largestUnit != 0 && !s.runsTogether && s.nanoseconds < maxNanoseconds
}

// IsTimeSpan reports whether systemd takes text for a length of time, which may be "infinity".
func IsTimeSpan(text string) bool {
	span, ok := scanTimeSpan(text)
	return ok && span.isValid() || Trim(text) == "infinity"
}

// ParseDuration reads a time such as "1min 30s" or "30d" as systemd does. It refuses one that no
// [time.Duration] can hold.
func ParseDuration(text string) (duration time.Duration, ok bool) {
	span, ok := scanTimeSpan(text)
	if !ok || !span.isValid() || span.nanoseconds >= math.MaxInt64 {
		return 0, false
	}
	return time.Duration(math.Round(span.nanoseconds)), true
}

// ParseTimeSpan reads a time that steward acts on, and cuts a longer one than [MaxTimeSpan] down to that. Months
// and years stand for "never" in such a place, and are refused as "infinity" is. Its results are part of units'
// hashes, and all that it has once accepted it must go on accepting.
func ParseTimeSpan(text string) (duration time.Duration, ok bool) {
	span, ok := scanTimeSpan(text)
	if !ok || span.largestUnit >= month {
		return 0, false
	}
	return time.Duration(min(span.nanoseconds, float64(MaxTimeSpan))), true
}
