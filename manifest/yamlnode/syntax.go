package yamlnode

import (
	"regexp"
	"strconv"
	"strings"

	"steward/manifest/diag"
)

// The library's errors are plain text, so their line and their kind have to be read from it.
var (
	libraryError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	// The library counts lines from 0 in these messages, and from 1 in the others.
	parserError = regexp.MustCompile(`^(did not find expected (key|node content|'-' indicator|',' or|<)|found undefined tag handle)`)
	// This message has no line.
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

const noBreakSpace = "\u00a0"

// syntaxCauses are the usual slips, which the library's messages do not name.
var syntaxCauses = []struct {
	sign          *regexp.Regexp
	message, hint string
}{
	{regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`), "the line is indented with a tab, which YAML forbids", "indent with spaces"},
	{regexp.MustCompile(`(?m)^([^#\n]*[-:])? *` + noBreakSpace), "the line has a no-break space where YAML needs a plain one", "type the space again"},
	{regexp.MustCompile("(?m)^```"), "the line is a Markdown code fence", "remove it"},
	{regexp.MustCompile(`(?m)^<<<<<<< `), "the file holds a merge conflict", "finish the merge"},
	{regexp.MustCompile(`(?m)^([^#"'\n]*([-:] |[\[{,]))? *\*([^\w]|[\w-]*[.*@/])`), "YAML reads a value that starts with * as an alias", `put the glob in quotes: "*.service"`},
}

// reportSyntax reports an error of the library in a file with the given text.
func (r Reader) reportSyntax(err error, path, text string) {
	for _, cause := range syntaxCauses {
		if line := lineOf(cause.sign, text); line != 0 {
			r.Errorf(diag.Position{Path: path, Line: line}, cause.hint, "%s", cause.message)
			return
		}
	}
	parts := libraryError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	message, hint := parts[2], ""
	anchor := unknownAnchor.FindStringSubmatch(message)
	switch {
	case anchor != nil:
		line = lineOf(regexp.MustCompile(`(?m)^([^#\n]*[\s\[{,])?\*`+regexp.QuoteMeta(anchor[1])+`([^\w-]|$)`), text)
		hint = "put a value that starts with * in quotes, or define the anchor above its alias"
	case parserError.MatchString(message):
		line++
		hint = "check the indentation, brackets and quotes from this line on"
	case strings.Contains(message, "UTF-8") || strings.Contains(message, "control characters"):
		hint = "save the file as UTF-8"
	case r.Confidential:
		hint = `write "key: value" on each line, and put a value with punctuation in single quotes`
	}
	at := diag.Position{Path: path, Line: max(line, 1)}
	if r.Confidential {
		// Some of the library's messages quote the file, and nothing says which.
		r.Errorf(at, hint, "invalid YAML")
	} else {
		r.Errorf(at, hint, "invalid YAML: %s", message)
	}
}

// lineOf returns the line on which the first match ends, or 0 if there is none.
func lineOf(sign *regexp.Regexp, text string) int {
	match := sign.FindStringIndex(text)
	if match == nil {
		return 0
	}
	return 1 + strings.Count(strings.TrimRight(text[:match[1]], "\n"), "\n")
}
