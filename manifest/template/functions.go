package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

import gotemplate "text/template"

// formatters are those of Go's own functions that make text. printf is the only other.
var formatters = map[string]func(...any) string{
	"print": fmt.Sprint, "println": fmt.Sprintln, "html": gotemplate.HTMLEscaper, "js": gotemplate.JSEscaper, "urlquery": gotemplate.URLQueryEscaper,
}

// functions also replaces each of Go's own that makes text, since a loop could double a text with it without end.
func (e *Expansion) functions() gotemplate.FuncMap {
	functions := gotemplate.FuncMap{"discover": e.discover, "hasRole": e.hasRole, "default": orDefault, "join": e.join, "json": e.json, "printf": e.printf}
	for name, format := range formatters {
		functions[name] = func(args ...any) (string, error) {
			if _, err := e.flatten(args); err != nil {
				return "", err
			}
			return e.result(format(args...))
		}
	}
	return functions
}

// result counts the text that a function gives.
func (e *Expansion) result(text string) (string, error) { return text, e.used.countText(text) }

// flatten turns all arguments but numbers and truth values into text, and returns the length of the longest.
func (e *Expansion) flatten(args []any) (longest int, err error) {
	for i, arg := range args {
		switch arg.(type) {
		case int, bool, float64:
			continue
		}
		text := fmt.Sprint(arg)
		if err := e.used.countText(text); err != nil {
			return 0, err
		}
		args[i] = text
		longest = max(longest, len(text))
	}
	return longest, nil
}

// widePadding matches a verb whose width or precision may be maxPadding or more.
var widePadding = regexp.MustCompile(`%[-+# .\d\[\]]*(\*|\d{4})`)

const maxPadding = 1000

func (e *Expansion) printf(format string, args ...any) (string, error) {
	if err := e.used.countText(format); err != nil {
		return "", err
	}
	longest, err := e.flatten(args)
	switch {
	case err != nil:
		return "", err
	case widePadding.MatchString(strings.ReplaceAll(format, "%%", "")):
		return "", fmt.Errorf("a width or precision must be a number below %d", maxPadding)
	case strings.Count(format, "%")*(longest+maxPadding) > maxFileOutput: // Each verb can repeat the longest argument.
		return "", errFileOutput
	}
	return e.result(fmt.Sprintf(format, args...))
}

func (e *Expansion) discover(pattern string) ([]Address, error) {
	if len(pattern) <= unitfile.MaxNameLength {
		pattern, _ = unitfile.ParseName(e.scope.Unit).Expand(pattern)
	}
	addresses, listed := e.discovered[pattern]
	if !listed {
		hint := diag.DidYouMean(pattern, strs.SortedKeys(e.discovered), "add it there")
		return nil, diag.Errorf(hint, "%q is no entry of Discover= in %s", diag.Clip(pattern), e.scope.Unit)
	}
	return addresses, nil
}

func orDefault(fallback, value any) any {
	if set, _ := gotemplate.IsTrue(value); set {
		return value
	}
	return fallback
}

func (e *Expansion) hasRole(role string) bool { return slices.Contains(e.roles, role) }

func (e *Expansion) join(separator string, list any) (string, error) {
	var texts []string
	switch items := list.(type) {
	case nil:
	case []string:
		texts = items
	case []Address:
		for _, a := range items {
			texts = append(texts, a.String())
		}
	default:
		return "", errors.New("it takes a separator and a list, such as .Addresses or .Roles")
	}
	if len(separator)*len(texts) > maxFileOutput {
		return "", errFileOutput
	}
	return e.result(strings.Join(texts, separator))
}

func (e *Expansion) json(value any) (string, error) {
	if list, ok := value.([]Address); ok && list == nil {
		value = []Address{}
	}
	data, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	return e.result(string(data))
}
