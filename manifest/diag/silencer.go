package diag

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Comments says how a kind of file writes its comments.
type Comments struct {
	// comment matches a line with a comment. Its groups are what precedes the comment, and the comment's text.
	comment *regexp.Regexp
	// mayTrail says that a comment may follow other text on its line.
	mayTrail bool
}

// The kinds of file that may have silencers.
var (
	UnitComments     = Comments{regexp.MustCompile(`^(|.*?\s)[#;]+(.*)$`), false}
	YAMLComments     = Comments{regexp.MustCompile(`^(|.*?\s)#+(.*)$`), true}
	TemplateComments = Comments{regexp.MustCompile(`^(.*?)\{\{(?:- )?/\*(.*?)\*/(?: -)?\}\}`), true}
)

// Silencer is one name in a comment such as "# steward: allow no-machine -- it joins next week".
type Silencer struct {
	// Position is the comment's.
	Position
	Name WarningName
}

// silenced is a warning on a line.
type silenced struct {
	Position
	name WarningName
}

// Silencers are those of a repository, and which of them have been needed. The zero value has none.
type Silencers struct {
	covering map[silenced][]Silencer
	needed   map[silenced]bool
	// read has the paths that have been read, since symlinks can lead to one file many times.
	read map[string]bool
}

// Silencers returns a copy of the silencers that have been read.
func (c *Collector) Silencers() Silencers { return c.silencers.Clone() }

// Clone returns a copy whose use does not show in the original.
func (s Silencers) Clone() Silencers {
	s.needed = maps.Clone(s.needed)
	return s
}

// Silence reports whether a comment silences a problem, and notes that it was needed. No error is silenced.
func (s *Silencers) Silence(p Problem) bool {
	found := false
	for _, at := range []Position{p.Position, p.Via} {
		if key := (silenced{at, p.Name}); p.Warning && s.covering[key] != nil {
			s.needed[key] = true
			found = true
		}
	}
	return found
}

// Needed says of every silencer whether it has silenced anything.
func (s Silencers) Needed() map[Silencer]bool {
	needed := map[Silencer]bool{}
	for key, silencers := range s.covering {
		for _, silencer := range silencers {
			needed[silencer] = needed[silencer] || s.needed[key]
		}
	}
	return needed
}

// cover has silencers apply to a line. Line 0 stands for their file as a whole.
func (s *Silencers) cover(silencers []Silencer, line int) {
	for _, silencer := range silencers {
		key := silenced{Position{silencer.Path, line}, silencer.Name}
		s.covering[key] = append(s.covering[key], silencer)
	}
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ReadSilencers reads a file's silencers, and warns of those that are miswritten. It must come before the
// file's own warnings. A comment on a line of its own covers the next line that is neither blank nor such a
// comment, and any other covers its own line. Each also covers the warnings that have no line.
func (c *Collector) ReadSilencers(path string, data []byte, syntax Comments) {
	s := &c.silencers
	if s.read[path] || !bytes.Contains(data, []byte("allow")) && !bytes.Contains(data, []byte("steward")) {
		return
	}
	if s.read == nil {
		*s = Silencers{covering: map[silenced][]Silencer{}, needed: map[silenced]bool{}, read: map[string]bool{}}
	}
	s.read[path] = true
	var above []Silencer
	at := Position{Path: path}
	for line := range strings.SplitSeq(lineEnds.Replace(strings.TrimPrefix(string(data), "\ufeff")), "\n") {
		at.Line++
		found, alone := c.readLine(at, strings.TrimSpace(line), syntax)
		s.cover(found, 0)
		above = append(above, found...)
		if !alone {
			s.cover(above, at.Line)
			above = nil
		}
	}
}

// readLine returns a line's silencers, and whether it has nothing but a comment.
func (c *Collector) readLine(at Position, line string, syntax Comments) (found []Silencer, alone bool) {
	if !strings.ContainsAny(line, "#;*") {
		return nil, line == ""
	}
	parts := syntax.comment.FindStringSubmatch(line)
	if parts == nil {
		return nil, false
	}
	alone = parts[1] == "" && parts[0] == line
	found = c.readComment(at, parts[2])
	if len(found) > 0 && !alone && !syntax.mayTrail {
		c.Warnf(at, BadSilencer, "put it on a line of its own, above this one", "systemd takes this comment for a part of the value")
		return nil, false
	}
	return found, alone
}

var (
	silencerForm = regexp.MustCompile(`^\s*steward:\s*allow(?:\s+(.*))?$`)
	// nearSilencer has the first and the third word of a comment, whatever separates them.
	nearSilencer = regexp.MustCompile(`^\s*(\w+)[\s:-]+(?:\w+[\s:=]+)?(\w+-[\w-]+)`)
)

const silencerUsage = "write: steward: allow NAME, with the name that is printed after the warning"

// readComment returns the silencers in the text of a comment.
func (c *Collector) readComment(at Position, text string) []Silencer {
	parts := silencerForm.FindStringSubmatch(text)
	if parts == nil {
		// Prose about steward is left alone: only a warning's name gives a miswritten silencer away.
		if near := nearSilencer.FindStringSubmatch(text); near != nil && Suggest(near[1], []string{"steward"}) != "" {
			if meant := c.Suggest(near[2], SilenceableNames()); meant != "" {
				c.Warnf(at, BadSilencer, "write: steward: allow "+meant, "this comment silences nothing, as it is written")
			}
		}
		return nil
	}
	list, _, _ := strings.Cut(parts[1], "--")
	words := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if len(words) == 0 {
		c.Warnf(at, BadSilencer, silencerUsage, "this comment names no warning")
	}
	var found []Silencer
	names := SilenceableNames()
	for _, word := range words {
		if !slices.Contains(names, word) {
			fallback := silencerUsage + "; errors cannot be silenced"
			if len(found) > 0 {
				fallback = `put "--" before the reason`
			}
			c.Warnf(at, BadSilencer, cmp.Or(Suggestion(c.Suggest(word, names)), fallback), "there is no warning %q to silence", word)
			break
		}
		if silencer := (Silencer{at, WarningName(word)}); !slices.Contains(found, silencer) {
			found = append(found, silencer)
		}
	}
	return found
}
