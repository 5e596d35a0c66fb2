package failure

import (
	"slices"
	"strings"
	"unicode"
)

// maxListed is how many names an error suggests.
const maxListed = 10

// ErrSHA256 is the failure for a repository, remote or local, whose object names are not SHA-1.
var ErrSHA256 = Errorf(Unsupported, "the repository uses SHA-256 object names, which steward cannot read: use a SHA-1 repository")

// MissingBranch is the failure for a repository that has only the existing
// branches. An empty branch stands for HEAD.
func MissingBranch(branch string, existing []string) error {
	names := List(slices.Sorted(slices.Values(existing)))
	switch {
	case len(existing) == 0:
		return Errorf(NoBranch, "the repository is empty: push a first commit")
	case branch == "":
		return Errorf(NoBranch, "the repository's HEAD names no existing branch: set --branch; it has %s", names)
	default:
		return Errorf(NoBranch, "there is no branch %q: check --branch; the repository has %s", branch, names)
	}
}

// List joins the first few of a repository's names, for use in an error.
func List(names []string) string {
	if len(names) > maxListed {
		return List(names[:maxListed]) + " and more"
	}
	return OneLine(strings.Join(names, ", "))
}

// OneLine turns text from a server or a commit into one line that cannot steer a terminal.
func OneLine(text string) string {
	isSeparator := func(r rune) bool { return r == ' ' || unicode.IsControl(r) }
	return strings.Join(strings.FieldsFunc(text, isSeparator), " ")
}
