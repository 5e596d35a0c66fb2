package record

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Prefix begins every key of one cluster, and ends in a slash.
//
// One cluster's prefix may begin with another's. The inner one's keys are then within the outer one's range,
// but of no kind that any release knows, since [ParsePrefix] lets no later element of a prefix be a kind.
type Prefix string

// DefaultPrefix is the prefix of every embedded store, and of an external one unless a setting gives another.
const DefaultPrefix Prefix = "/steward/"

// kinds lists every Kind. A new one that ends in a slash must be a name that no prefix is likely to have in it.
var kinds = []Kind{
	LeaderKind, GraceKind, AliveKind, HeadKind, IntentKind, OutcomesKind,
	MachineKind, ReportKind, AssignmentKind, OverrideKind, HoldingsKind, RolloutKind, JobKind, MaintenanceKind, EnrolmentKind,
	TokenKind, AskKind, DeploymentKind, LoggedKind, BookmarkKind, TellerKind, NameKind,
}

var prefixPattern = regexp.MustCompile(`^(/[A-Za-z0-9._-]+)+/$`)

// ParsePrefix reads a prefix, whose last slash may be left out. An error repeats nothing but a kind's name.
func ParsePrefix(text string) (Prefix, error) {
	text = strings.TrimSuffix(text, "/") + "/"
	if !prefixPattern.MatchString(text) {
		return "", errors.New(`write it as a path of letters, digits and any of "._-", such as /steward-prod/`)
	}
	for _, element := range strings.Split(strings.Trim(text, "/"), "/")[1:] {
		if slices.Contains(kinds, Kind(element+"/")) {
			return "", fmt.Errorf("a cluster with a shorter prefix keeps its own records under %q; choose another name for that part", element+"/")
		}
	}
	return Prefix(text), nil
}

// Path is a key's name in etcd.
func (p Prefix) Path(key Key) string { return string(p) + key.String() }

// KeyAt is the inverse of Path. It reports false for the key of another cluster, or of a later release.
func (p Prefix) KeyAt(path string) (Key, bool) {
	rest, isWithin := strings.CutPrefix(path, string(p))
	key := ParseKey(rest)
	return key, isWithin && slices.Contains(kinds, key.Kind)
}
