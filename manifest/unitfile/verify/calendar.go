package verify

import (
	_ "embed"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
)

// zonesText has the names of the IANA time zone database, which is in the public domain. A list of our own
// gives every machine the same findings, whatever zones it has installed.
//
//go:embed zones.txt
var zonesText string

var (
	zones      = sync.OnceValue(func() []string { return strings.Fields(zonesText) })
	shorthands = strs.Set(`minutely hourly daily weekly monthly quarterly yearly annually anually
		semiannually semi-annually biannually bi-annually`)
	weekdays = []string{"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"}
)

// checkCalendar checks the value of OnCalendar=.
func checkCalendar(text string) *fault {
	event, zone := cutZone(text)
	if !isCalendarEvent(event) {
		return invalid(calendarHint(text), "it is no calendar event")
	}
	// A host may have other zones, and also takes the abbreviations of its own, such as CEST.
	at, known := slices.BinarySearch(zones(), zone)
	if known || zone == "" || strings.EqualFold(zone, "UTC") {
		return nil
	}
	const near = 5 // Comparing with every zone would make a large repository slow to read.
	neighbours := zones()[max(at-near, 0):min(at+near, len(zones()))]
	hint := diag.DidYouMean(zone, neighbours, "write UTC, or a zone such as Europe/Berlin")
	return doubtful(hint, "systemd ignores it on a host that has no time zone %q", zone)
}

func calendarHint(text string) string {
	if events := eventsOfCron(text); events != nil {
		return "this is cron's syntax; write OnCalendar=" + strings.Join(events, " and, on another line, OnCalendar=")
	}
	if strings.Contains(text, "*/") {
		return "a step follows its first value: *:0/5 is every five minutes"
	}
	return `write one such as daily, "Mon..Fri 09:00" or "*-*-01 03:30", without quotes; systemd-analyze calendar tries one out`
}

// cutZone cuts off a last word that could be a time zone on some host.
func cutZone(text string) (event, zone string) {
	space := strings.LastIndexByte(text, ' ')
	zone = text[space+1:]
	if space < 0 || zone == "" || isDigit(zone[0]) || !strs.MadeOf(zone, "/_+-") || areWeekdays(zone) || shorthands[zone] {
		return text, ""
	}
	return text[:space], zone
}

// isCalendarEvent reports whether text is a shorthand, or has weekdays, a date and a time, of which any may be absent.
func isCalendarEvent(text string) bool {
	if shorthands[strings.ToLower(text)] {
		return true
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' })
	if len(words) == 0 {
		return false
	}
	if areWeekdays(words[0]) {
		words = words[1:]
	}
	if len(words) > 0 && strings.HasPrefix(words[0], "@") {
		return len(words) == 1 && isTimestamp(words[0][1:])
	}
	if len(words) > 0 && isDate(words[0]) {
		words = words[1:]
	}
	return len(words) == 0 || len(words) == 1 && isTime(words[0])
}

// areWeekdays recognises "Mon,Wed..Fri", with "-" as the older form of "..", and perhaps a last comma.
func areWeekdays(word string) bool {
	for item := range strings.SplitSeq(strings.TrimSuffix(word, ","), ",") {
		from, to, isRange := strings.Cut(strings.Replace(item, "..", "-", 1), "-")
		if first := weekdayOf(from); first < 0 || isRange && weekdayOf(to) < first {
			return false
		}
	}
	return true
}

// weekdayOf counts from 0 for Monday, and returns -1 for anything but a day's name.
func weekdayOf(name string) int {
	return slices.IndexFunc(weekdays, func(day string) bool { return strings.EqualFold(name, day) || strings.EqualFold(name, day[:3]) })
}

func isTimestamp(text string) bool {
	const endOf2199 = 7_258_118_399
	seconds, err := strconv.ParseInt(text, 10, 64)
	return err == nil && seconds >= 0 && seconds <= endOf2199
}

// field is one of the six numbers of a date and a time.
type field struct {
	least, most int64
	// one is the step from a value to the next. Seconds are counted in millionths.
	one int64
	// backwards is set for days that are counted from the end of the month.
	backwards bool
}

var (
	years    = field{least: 1970, most: 2199, one: 1}
	months   = field{least: 1, most: 12, one: 1}
	days     = field{least: 1, most: 31, one: 1}
	lastDays = field{least: 1, most: 28, one: 1, backwards: true}
	hours    = field{most: 23, one: 1}
	minutes  = field{most: 59, one: 1}
	seconds  = field{most: 60e6 - 1, one: 1e6}
)

// isDate recognises YEAR-MONTH-DAY and MONTH-DAY, with "~" before a day that is counted from the end.
func isDate(word string) bool {
	separator := strings.LastIndexAny(word, "-~")
	if separator < 0 {
		return false
	}
	day := days
	if word[separator] == '~' {
		day = lastDays
	}
	year, month, hasYear := strings.Cut(word[:separator], "-")
	if !hasYear {
		year, month = "*", year
	}
	return years.takes(year) && months.takes(month) && day.takes(word[separator+1:])
}

func isTime(word string) bool {
	parts := strings.Split(word, ":")
	return (len(parts) == 2 || len(parts) == 3 && seconds.takes(parts[2])) && hours.takes(parts[0]) && minutes.takes(parts[1])
}

// takes recognises "*", and a list of items such as 5, 1..5, 0/15 and 1..9/2.
func (f field) takes(list string) bool {
	if list == "*" {
		return true
	}
	for item := range strings.SplitSeq(list, ",") {
		if !f.takesItem(item) {
			return false
		}
	}
	return true
}

func (f field) takesItem(item string) bool {
	span, stepText, hasStep := strings.Cut(item, "/")
	firstText, lastText, isRange := strings.Cut(span, "..")
	first, step := f.value(firstText), f.one
	if hasStep {
		step = f.number(stepText)
	}
	if first < f.least || first > f.most || step <= 0 {
		return false
	}
	if isRange {
		last := f.value(lastText)
		// Only the last value that the steps reach must be within the field.
		isBelowOneSecond := f == seconds && !hasStep && last < first+step
		return last >= first && last-(last-first)%step <= f.most && !isBelowOneSecond
	}
	if f.backwards {
		return !hasStep || first-step >= f.least
	}
	return !hasStep || first+step <= f.most
}

// value is like number, but gives a year of two digits its century.
func (f field) value(text string) int64 {
	n := f.number(text)
	switch {
	case f != years || n < 0 || n >= 100:
		return n
	case n < 70:
		return n + 2000
	}
	return n + 1900
}

// number reads digits, which for seconds may have a fraction. It returns -1 for anything else.
func (f field) number(text string) int64 {
	whole, fraction, hasFraction := strings.Cut(text, ".")
	if !areDigits(whole) || hasFraction && (f != seconds || !areDigits(fraction)) {
		return -1
	}
	n, _ := strconv.ParseFloat(text, 64) // A number that is too large gives infinity.
	if n = math.Round(n * float64(f.one)); n > math.MaxInt32 {
		return -1
	}
	return int64(n)
}

func areDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
