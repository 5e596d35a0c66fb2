package verify

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// cronShorthands has those of cron's that a calendar can express. Its week begins on Sunday, and systemd's on Monday.
var cronShorthands = map[string]string{
	"@hourly": "hourly", "@daily": "daily", "@midnight": "daily", "@weekly": "Sun 00:00",
	"@monthly": "monthly", "@yearly": "yearly", "@annually": "yearly",
}

// cronField is one of the five fields of a crontab's line.
type cronField struct {
	least, most int
	// names stand for the values from least on.
	names []string
}

var cronFields = [5]cronField{
	{most: 59},
	{most: 23},
	{least: 1, most: 31},
	{least: 1, most: 12, names: strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")},
	{most: 7, names: strings.Fields("sun mon tue wed thu fri sat")},
}

// eventsOfCron returns the calendar events that together elapse when a crontab's line does, or nil if text is
// no such line. A command may follow the fields.
func eventsOfCron(text string) []string {
	const maxLength = 256
	if len(text) > maxLength {
		return nil
	}
	words := strings.Fields(strings.Trim(text, `"'`))
	if len(words) > 0 && cronShorthands[words[0]] != "" {
		return []string{cronShorthands[words[0]]}
	}
	// A sixth field means that the first is for seconds, as it is in other schedulers.
	if len(words) < len(cronFields) || len(words) > len(cronFields) && strings.ContainsAny(words[5][:1], "*?0123456789") {
		return nil
	}
	var values [len(cronFields)][]int
	for i, f := range cronFields {
		if values[i] = f.values(words[i]); values[i] == nil {
			return nil
		}
	}
	format := func(i int) string { return cronFields[i].format(values[i]) }
	event := func(weekdays, days string) string {
		return strings.TrimSpace(fmt.Sprintf("%s *-%s-%s %s:%s:00", weekdays, format(3), days, format(1), format(0)))
	}
	// If both the day of the month and the weekday are given, cron runs on either, and systemd only on both.
	if words[2][0] != '*' && words[4][0] != '*' {
		return []string{event("", format(2)), event(formatWeekdays(values[4]), "*")}
	}
	return []string{event(formatWeekdays(values[4]), format(2))}
}

// values lists in order what a field such as "*/15" or "1-5,8" stands for. It is nil if the field is invalid.
func (f cronField) values(text string) []int {
	var included [60]bool
	for item := range strings.SplitSeq(text, ",") {
		span, stepText, hasStep := strings.Cut(item, "/")
		from, to, isRange := strings.Cut(span, "-")
		first, last, step := f.value(from), f.value(from), 1
		switch {
		case span == "*":
			first, last = f.least, f.most
		case isRange:
			last = f.value(to)
		case hasStep:
			last = f.most
		}
		if hasStep {
			step, _ = strconv.Atoi(stepText) // The test below catches what is no number.
		}
		if first < f.least || last < first || last > f.most || step < 1 || step > 100 {
			return nil
		}
		for value := first; value <= last; value += step {
			included[value] = true
		}
	}
	var values []int
	for value, is := range included {
		if is {
			values = append(values, value)
		}
	}
	return values
}

// value returns -1 for what is neither a number nor a name.
func (f cronField) value(text string) int {
	if i := slices.Index(f.names, strings.ToLower(text)); i >= 0 {
		return f.least + i
	}
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return -1
}

// format writes values as a field of a calendar event.
func (f cronField) format(values []int) string {
	if len(values) == f.most-f.least+1 {
		return "*"
	}
	if step := evenStep(values); step > 1 && values[len(values)-1]+step > f.most {
		return fmt.Sprintf("%02d/%d", values[0], step)
	}
	return formatRuns(values, func(value int) string { return fmt.Sprintf("%02d", value) })
}

// evenStep returns the distance between three or more evenly spaced values, and otherwise 0.
func evenStep(values []int) int {
	if len(values) < 3 {
		return 0
	}
	step := values[1] - values[0]
	for i, value := range values {
		if value != values[0]+i*step {
			return 0
		}
	}
	return step
}

// formatWeekdays takes cron's numbers, in which both 0 and 7 are Sunday. It returns "" for every day.
func formatWeekdays(values []int) string {
	var fromMonday []int
	for _, value := range values {
		fromMonday = append(fromMonday, (value+6)%7)
	}
	slices.Sort(fromMonday)
	if fromMonday = slices.Compact(fromMonday); len(fromMonday) == len(weekdays) {
		return ""
	}
	return formatRuns(fromMonday, func(day int) string { return weekdays[day][:3] })
}

// formatRuns lists sorted values, and writes three or more in a row as a range.
func formatRuns(values []int, format func(int) string) string {
	var items []string
	for len(values) > 0 {
		run := 1
		for run < len(values) && values[run] == values[0]+run {
			run++
		}
		if run < 3 {
			run = 1
			items = append(items, format(values[0]))
		} else {
			items = append(items, format(values[0])+".."+format(values[run-1]))
		}
		values = values[run:]
	}
	return strings.Join(items, ",")
}
