// Package unitfile knows systemd's unit files: their names and kinds, their syntax, their specifiers and
// directives, and what systemd would ignore or refuse in them. It does no I/O.
//
// Of steward's options it knows only their sections and older spellings. Package manifest gives them their meaning.
package unitfile

import (
	"slices"
	"strings"
	"unicode/utf8"

	"steward/manifest/diag"
)

const byteOrderMark = "\ufeff"

// File is a parsed unit file or drop-in.
type File struct {
	Path    string
	Data    []byte
	Entries Entries
	Headers []Header
	// Broken is set if the file could not be read in full, so that what it lacks is not worth reporting.
	Broken bool
}

// Header is the line that starts a section.
type Header struct {
	Section string
	diag.Position
}

// HasSection reports whether the file has a section of that name.
func (f *File) HasSection(name string) bool {
	return slices.ContainsFunc(f.Headers, func(h Header) bool { return h.Section == name })
}

// Parse reads a file by systemd's rules. What makes systemd refuse a file is reported as an error.
func Parse(c *diag.Collector, path string, data []byte) *File {
	f := &File{Path: path, Data: data}
	text := string(data)
	at := diag.Position{Path: path}
	if strings.Contains(text, "\x00") {
		c.Errorf(at, "save it as UTF-8", "the file is UTF-16 or binary, which systemd cannot read")
		f.Broken = true
		return f
	}
	f.Entries = make(Entries, 0, min(strings.Count(text, "\n")+1, 64))
	var joined strings.Builder // It holds the lines so far of one that is continued.
	markSeen := false
	for number := 1; text != ""; number++ {
		var line string
		line, text = cutLine(text)
		if IsComment(line) {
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
			f.parseLine(c, at, joined.String()+line)
			joined.Reset()
		default:
			f.parseLine(c, at, line)
		}
	}
	f.parseLine(c, at, joined.String())
	return f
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

// IsComment reports whether text starts, after any blanks, as a comment does.
func IsComment(text string) bool {
	text = strings.TrimLeft(text, blanks)
	return text != "" && (text[0] == '#' || text[0] == ';')
}

// continues reports whether line ends in a backslash that is not itself escaped.
func continues(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }

// isValidText reports whether systemd takes text for UTF-8. It refuses Unicode's noncharacters too.
func isValidText(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return r >= 0xfdd0 && r <= 0xfdef || r&0xfffe == 0xfffe
	})
}

func (f *File) parseLine(c *diag.Collector, at diag.Position, line string) {
	line = Trim(line)
	section := ""
	if len(f.Headers) > 0 {
		section = f.Headers[len(f.Headers)-1].Section
	}
	key, value, assigns := strings.Cut(line, "=")
	switch {
	case line == "":
	case !isValidText(line):
		c.Errorf(at, "save the file as UTF-8", "the line is not valid UTF-8")
		f.Broken = true
	case IsComment(line): // This one follows a byte order mark, and systemd passes over it as a stray line.
	case line[0] == '[':
		f.parseHeader(c, at, line)
	case strings.HasPrefix(line, "<<<<<<< "):
		c.Errorf(at, "finish the merge", "the file holds a merge conflict")
	case assigns && key != "":
		f.Entries = append(f.Entries, Entry{Setting{section, Trim(key), Trim(value)}, at})
	case IsOptionSection(section):
		c.Errorf(at, "write Key=value", "line %q is not an assignment", line)
	case !strings.HasPrefix(section, "X-"):
		c.Warnf(at, diag.IgnoredSetting, `write Key=value; to continue a line, end it with "\" and nothing after it`, "systemd ignores line %q, which is not an assignment", line)
	}
}

func (f *File) parseHeader(c *diag.Collector, at diag.Position, line string) {
	name, closed := strings.CutSuffix(line[1:], "]")
	if !closed || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || strings.ContainsRune("\"'\\\x7f", r) }) {
		c.Errorf(at, "write the name in brackets, alone on its line: [Service]", "invalid section header %q", line)
		f.Broken = true
		name = "X-" // Nothing below a broken header is worth a report.
	}
	f.Headers = append(f.Headers, Header{name, at})
}
