package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

// String gives ip:port, or the IP alone for a unit without Port=.
func (a Address) String() string {
	if a.Port == 0 {
		return a.IP
	}
	return net.JoinHostPort(a.IP, strconv.Itoa(a.Port))
}

// scope is the dot of a template.
type scope struct {
	Machine, Unit, Instance string
	Port                    int
	Metadata                map[string]string
	Addresses               []Address
}

var scopeFields = []string{"Machine", "Unit", "Instance", "Port", "Metadata", "Addresses"}

// Expand returns the copy's shipped files with their templates filled in. Its time and memory are
// bounded whatever they hold. An error starts with the template's path and line.
func (c *Content) Expand(s Surroundings) ([]Shipped, error) {
	files, e := slices.Clone(c.Shipped), newExpansion(c.Name, c.Discover, s)
	for i, f := range files {
		if !f.Template {
			continue
		}
		script, problem := parseScript(f.Source, f.Data)
		if problem == nil {
			files[i].Data, problem = e.run(script)
		}
		if problem != nil {
			return nil, fmt.Errorf("%s: %w", problem.Position, diag.Error{Message: diag.Printable(diag.Clip(problem.Message)), Hint: diag.Printable(problem.Hint)})
		}
	}
	return files, nil
}

// expansion fills in the templates of one copy, and counts what that takes.
type expansion struct {
	scope      scope
	discovered map[string][]Address
	out        bytes.Buffer

	steps   int
	words   int // at most, in the template that is running
	made    int // bytes of text, written or not
	longest int // of the texts that a step may have to compare
}

func newExpansion(name string, discover []string, s Surroundings) *expansion {
	e := &expansion{discovered: map[string][]Address{}}
	var all []Address
	for _, pattern := range discover {
		e.discovered[pattern] = sortedAddresses(slices.Clone(s.Addresses[pattern]))
		all = append(all, e.discovered[pattern]...)
	}
	e.scope = scope{s.Machine, name, unitfile.ParseName(name).Instance, s.Port, s.Metadata, sortedAddresses(all)}
	return e
}

func sortedAddresses(list []Address) []Address {
	slices.SortFunc(list, func(a, b Address) int {
		return cmp.Or(strings.Compare(a.Unit, b.Unit), strings.Compare(a.Machine, b.Machine), strings.Compare(a.IP, b.IP), a.Port-b.Port)
	})
	return slices.Compact(list)
}

func (e *expansion) run(s *script) ([]byte, *diag.Problem) {
	e.out, e.longest, e.words = bytes.Buffer{}, s.longest, len(s.data)/2
	if err := s.Funcs(e.functions()).Funcs(template.FuncMap{meterName: e.meter}).Execute(e, e.scope); err != nil {
		return nil, s.problem(err)
	}
	return e.out.Bytes(), nil
}

var (
	errTooLong  = diag.Errorf("", "the template makes more than %d MiB of text", maxFileSize>>20)
	errTooMuch  = diag.Errorf("", "the unit's templates make more than %d MiB of text", maxShippedSize>>20)
	errTooSlow  = diag.Errorf("use fewer or shorter loops", "the unit's templates take more than %d steps", maxTemplateWork)
	widePadding = regexp.MustCompile(`%[-+# .\d\[\]]*(\*|\d{4})`)
)

// stepBytes is how much text can be compared in the time of one step.
const stepBytes = 2048

// meter is called at the start of each loop's body and each template, with the work that they hold.
func (e *expansion) meter(words, loops int) (string, error) {
	// A loop over the metadata sorts its keys, even if it then breaks.
	if e.steps += words*(1+e.longest/stepBytes) + loops*len(e.scope.Metadata); e.steps > maxTemplateWork {
		return "", errTooSlow
	}
	return "", nil
}

func (e *expansion) Write(text []byte) (int, error) {
	if e.out.Len()+len(text) > maxFileSize {
		return 0, errTooLong
	}
	if e.made += len(text); e.made > maxShippedSize {
		return 0, errTooMuch
	}
	return e.out.Write(text)
}

// keep accounts for a text that a function has made.
func (e *expansion) keep(text string) (string, error) {
	// The words that the meter has already counted may now compare a longer text.
	e.steps += len(text)/16 + e.words*max(0, len(text)/stepBytes-e.longest/stepBytes)
	e.made, e.longest = e.made+len(text), max(e.longest, len(text))
	switch {
	case len(text) > maxFileSize:
		return "", errTooLong
	case e.made > maxShippedSize:
		return "", errTooMuch
	case e.steps > maxTemplateWork:
		return "", errTooSlow
	}
	return text, nil
}

// functions also replaces each of Go's own that makes text, since those could double it without limit.
func (e *expansion) functions() template.FuncMap {
	functions := template.FuncMap{"discover": e.discover, "default": orDefault, "join": e.join, "json": e.json, "printf": e.printf}
	for name, format := range map[string]func(...any) string{
		"print": fmt.Sprint, "println": fmt.Sprintln, "html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	} {
		functions[name] = func(args ...any) (string, error) {
			if _, err := e.flatten(args); err != nil {
				return "", err
			}
			return e.keep(format(args...))
		}
	}
	return functions
}

// flatten turns all arguments but numbers and truth values into text, and gives the length of the longest.
func (e *expansion) flatten(args []any) (longest int, err error) {
	for i, arg := range args {
		switch arg.(type) {
		case int, bool, float64:
		default:
			text, err := e.keep(fmt.Sprint(arg))
			if err != nil {
				return 0, err
			}
			args[i], longest = text, max(longest, len(text))
		}
	}
	return longest, nil
}

func (e *expansion) printf(format string, args ...any) (string, error) {
	e.steps += len(format) / 4
	longest, err := e.flatten(args)
	switch {
	case err != nil:
		return "", err
	case e.steps > maxTemplateWork:
		return "", errTooSlow
	case widePadding.MatchString(strings.ReplaceAll(format, "%%", "")):
		return "", errors.New("a width or precision must be a number below 1000")
	case strings.Count(format, "%")*(longest+1000) > maxFileSize: // each verb can repeat the longest argument
		return "", errTooLong
	}
	return e.keep(fmt.Sprintf(format, args...))
}

func (e *expansion) discover(pattern string) ([]Address, error) {
	if len(pattern) <= unitfile.MaxNameLength {
		pattern, _ = unitfile.ParseName(e.scope.Unit).Expand(pattern)
	}
	addresses, listed := e.discovered[pattern]
	if !listed {
		return nil, diag.Errorf(diag.DidYouMean(pattern, strs.SortedKeys(e.discovered), "add it there"), "%q is no entry of Discover= in %s", diag.Clip(pattern), e.scope.Unit)
	}
	return addresses, nil
}

func orDefault(fallback, value any) any {
	if set, _ := template.IsTrue(value); set {
		return value
	}
	return fallback
}

func (e *expansion) join(separator string, addresses []Address) (string, error) {
	if len(separator)*len(addresses) > maxFileSize {
		return "", errTooLong
	}
	texts := make([]string, len(addresses))
	for i, a := range addresses {
		texts[i] = a.String()
	}
	return e.keep(strings.Join(texts, separator))
}

func (e *expansion) json(value any) (string, error) {
	if list, ok := value.([]Address); ok && list == nil {
		value = []Address{}
	}
	data, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	return e.keep(string(data))
}
