package manifest

import (
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	stewardSection = "X-Steward"
	fleetSection   = "X-Fleet"
	byteOrderMark  = "\ufeff"
	blanks         = " \t\n\r"
)

// unitFile is a unit file or a drop-in.
type unitFile struct {
	name    string // as listed in its folder
	path    string // where the bytes are, which differs for a symlink
	data    []byte
	entries []entry
	headers []entry // only their Section and Position are set
	// broken means that it could not be read in full, so that what it lacks is not worth reporting.
	broken bool
}

// entry is an assignment and where it is written.
type entry struct {
	Setting
	Position
}

func isOptions(section string) bool { return section == stewardSection || section == fleetSection }

// parse reads the file by systemd's rules. What makes systemd refuse a file is an error.
func (f *unitFile) parse(r *report) {
	text := string(f.data)
	if strings.Contains(text, "\x00") {
		r.errorf(Position{Path: f.path}, "save it as UTF-8", "the file is UTF-16 or binary, which systemd cannot read")
		f.broken = true
		return
	}
	f.entries = make([]entry, 0, min(strings.Count(text, "\n")+1, 64))
	var joined strings.Builder
	at, markSeen := Position{Path: f.path}, false
	for number := 1; text != ""; number++ {
		var line string
		if line, text = cutLine(text); isComment(line) {
			continue
		}
		if !markSeen {
			line, markSeen = strings.CutPrefix(line, byteOrderMark)
		}
		if joined.Len() == 0 {
			at.Line = number
		}
		switch {
		case continues(line):
			joined.WriteString(line[:len(line)-1])
			joined.WriteByte(' ')
		case joined.Len() > 0:
			f.parseLine(r, at, joined.String()+line)
			joined.Reset()
		default:
			f.parseLine(r, at, line)
		}
	}
	f.parseLine(r, at, joined.String())
}

// cutLine ends a line at LF, CR, or one of each in either order.
func cutLine(text string) (line, rest string) {
	end := strings.IndexAny(text, "\r\n")
	if end < 0 {
		return text, ""
	}
	line, rest = text[:end], text[end+1:]
	if rest != "" && (rest[0] == '\r' || rest[0] == '\n') && rest[0] != text[end] {
		rest = rest[1:]
	}
	return line, rest
}

func isComment(line string) bool {
	line = strings.TrimLeft(line, blanks)
	return line != "" && (line[0] == '#' || line[0] == ';')
}

// continues says whether line ends in a backslash that is not itself escaped.
func continues(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }

// systemdText says whether systemd takes text for UTF-8; it also refuses the noncharacters.
func systemdText(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return r >= 0xfdd0 && r <= 0xfdef || r&0xfffe == 0xfffe
	})
}

func (f *unitFile) parseLine(r *report, at Position, line string) {
	line = strings.Trim(line, blanks)
	section := ""
	if len(f.headers) > 0 {
		section = f.headers[len(f.headers)-1].Section
	}
	key, value, assigns := strings.Cut(line, "=")
	switch {
	case line == "":
	case !systemdText(line):
		r.errorf(at, "save the file as UTF-8", "the line is not valid UTF-8")
		f.broken = true
	case isComment(line): // after a byte order mark, where systemd passes over it as a stray line
	case line[0] == '[':
		f.parseHeader(r, at, line)
	case strings.HasPrefix(line, "<<<<<<< "):
		r.errorf(at, "finish the merge", "the file holds a merge conflict")
	case assigns && key != "":
		f.entries = append(f.entries, entry{Setting{section, strings.Trim(key, blanks), strings.Trim(value, blanks)}, at})
	case isOptions(section):
		r.errorf(at, "write Key=value", "line %q is not an assignment", line)
	case !strings.HasPrefix(section, "X-"):
		r.warnf(at, `write Key=value; to continue a line, end it with "\" and nothing after it`, "systemd ignores line %q, which is not an assignment", line)
	}
}

func (f *unitFile) parseHeader(r *report, at Position, line string) {
	name, closed := strings.CutSuffix(line[1:], "]")
	if !closed || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || strings.ContainsRune("\"'\\\x7f", r) }) {
		r.errorf(at, "write the name in brackets, alone on its line: [Service]", "invalid section header %q", line)
		f.broken = true
		name = "X-" // nothing below a broken header is worth a report
	}
	f.headers = append(f.headers, entry{Setting{Section: name}, at})
}

func (f *unitFile) hasSection(name string) bool {
	return slices.ContainsFunc(f.headers, func(h entry) bool { return h.Section == name })
}

// rawWords splits a value at the blanks outside quotes, and keeps quotes and backslashes.
func rawWords(value string) (words []string, closed bool) {
	start, quote := -1, byte(0)
	for i := 0; i < len(value); i++ {
		c := value[i]
		if quote == 0 && (c == ' ' || c == '\t') {
			if start >= 0 {
				words, start = append(words, value[start:i]), -1
			}
			continue
		}
		if start < 0 {
			start = i
		}
		switch {
		case c == '\\':
			i++
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		}
	}
	if start >= 0 {
		words = append(words, value[start:])
	}
	return words, quote == 0
}

// unquote takes the quotes out of a raw word. A backslash escapes only quotes, blanks and itself,
// so that the \x2d of a unit name stays.
func unquote(word string) string {
	if !strings.ContainsAny(word, `"'\`) {
		return word
	}
	var text []byte
	quote := byte(0)
	for i := 0; i < len(word); i++ {
		switch c := word[i]; {
		case c == '\\' && i+1 < len(word) && strings.IndexByte(`"'\ `, word[i+1]) >= 0:
			i++
			text = append(text, word[i])
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		default:
			text = append(text, c)
		}
	}
	return string(text)
}
