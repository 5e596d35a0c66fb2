package metadata

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
)

// Selector is a test of metadata. All of its conditions must hold, so an empty one matches everything.
type Selector []Condition

// Condition tests one key. Make conditions with [ParseSelector].
type Condition struct {
	Key string
	// Op is one of =, !=, <, <=, > and >=.
	Op string
	// Values holds the alternatives of =, and one value for every other operator.
	Values []string
	// bound is the value as a number, for the operators that compare.
	bound float64
}

// ParseSelector reads words such as disk=ssd, zone!=a and memory>=4G.
// The = words of one key are alternatives.
func ParseSelector(words ...string) (Selector, error) {
	var all Selector
	for _, word := range words {
		c, err := ParseCondition(word)
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	return all.Canonical(), nil
}

// ParseCondition reads one word of a selector.
func ParseCondition(word string) (Condition, error) {
	const hint = "write key=value, key!=value or a comparison such as memory>=4G, with no spaces"
	at := strings.IndexAny(word, "=!<>")
	if at <= 0 {
		return Condition{}, diag.Errorf(hint, "invalid condition %q", word)
	}
	value := strings.TrimLeft(word[at:], "=!<>")
	c := Condition{Key: word[:at], Op: word[at : len(word)-len(value)], Values: []string{value}}
	switch c.Op {
	case "=", "==":
		c.Op = "="
	case "!=":
	case "<", "<=", ">", ">=":
		bound, ok := parseNumber(value)
		if !ok {
			return c, diag.Errorf("compare with a number or a size, such as 2048 or 4G", "invalid number %q in %q", value, word)
		}
		c.bound = bound
	default:
		return c, diag.Errorf("the operators are =, !=, <, <=, > and >=", "invalid operator %q in %q", c.Op, word)
	}
	if _, rest, found := strings.Cut(value, ","); found && (c.Key == RoleKey || strings.Contains(rest, "=")) {
		return c, diag.Errorf("separate conditions with spaces: role=web role=api disk=ssd", "invalid condition %q", word)
	}
	return c, Check(c.Key, value)
}

// Canonical sorts the conditions, drops repeats and joins the alternatives of each key.
func (s Selector) Canonical() Selector {
	var joined Selector
	for _, c := range s.And(nil) {
		if last := len(joined) - 1; last >= 0 && c.Op == "=" && joined[last].Op == "=" && joined[last].Key == c.Key {
			joined[last].Values = append(joined[last].Values, c.Values...)
		} else {
			joined = append(joined, c)
		}
	}
	return joined
}

// And returns the conditions of both, sorted and without repeats.
func (s Selector) And(t Selector) Selector {
	compare := func(a, b Condition) int {
		return cmp.Or(strings.Compare(a.Key, b.Key), strings.Compare(a.Op, b.Op), slices.Compare(a.Values, b.Values))
	}
	both := slices.Concat(s, t)
	slices.SortFunc(both, compare)
	return slices.CompactFunc(both, func(a, b Condition) bool { return compare(a, b) == 0 })
}

// Match says whether every condition holds. A missing key passes != and fails the other operators.
func (s Selector) Match(m Metadata) bool {
	for i := range s {
		if !s[i].match(m) {
			return false
		}
	}
	return true
}

func (c *Condition) match(m Metadata) bool {
	value, set := m[c.Key]
	if c.Op == "=" || c.Op == "!=" {
		return (set && c.lists(value)) == (c.Op == "=")
	}
	number, ok := parseNumber(value)
	switch c.Op {
	case "<":
		return ok && number < c.bound
	case "<=":
		return ok && number <= c.bound
	case ">":
		return ok && number > c.bound
	default:
		return ok && number >= c.bound
	}
}

func (c *Condition) lists(value string) bool {
	if c.Key != RoleKey {
		return slices.Contains(c.Values, value)
	}
	for role := range strings.SplitSeq(value, ",") {
		if slices.Contains(c.Values, role) {
			return true
		}
	}
	return false
}

// Contradicts reports whether no machine can match both the selector and an = condition.
// It does not look at comparisons, so false only means that one may.
func (s Selector) Contradicts(c Condition) bool {
	return c.Op == "=" && !slices.ContainsFunc(c.Values, func(value string) bool { return s.allows(c.Key, value) })
}

// allows reports whether the = and != conditions let a machine have a value for a key.
func (s Selector) allows(key, value string) bool {
	for _, c := range s {
		switch {
		case c.Key != key:
		case c.Op == "!=" && c.Values[0] == value:
			return false
		case c.Op == "=" && key != RoleKey && !slices.Contains(c.Values, value): // A machine can have several roles.
			return false
		}
	}
	return true
}

// Mismatch explains the first condition that fails, as "needs disk=ssd, has disk=hdd". It is empty on a match.
func (s Selector) Mismatch(m Metadata) string {
	for _, c := range s {
		if c.match(m) {
			continue
		}
		has := "no " + c.Key
		if value, set := m[c.Key]; set {
			has = quoteWord(c.Key + "=" + value)
		}
		return "needs " + c.join(" or ") + ", has " + has
	}
	return ""
}

// String is the same for selectors that differ only in order and repeats, and differs otherwise.
func (s Selector) String() string {
	words := make([]string, len(s))
	for i, c := range s {
		words[i] = c.join("|")
	}
	return strings.Join(words, " ")
}

func (c Condition) join(separator string) string {
	words := make([]string, len(c.Values))
	for i, value := range c.Values {
		words[i] = quoteWord(c.Key + c.Op + value)
	}
	return strings.Join(words, separator)
}

func quoteWord(word string) string {
	if strings.ContainsAny(word, " \"'\\|") {
		return strconv.Quote(word)
	}
	return word
}

// Keys lists the keys that it tests, sorted.
func (s Selector) Keys() []string {
	var keys []string
	for _, c := range s {
		keys = append(keys, c.Key)
	}
	return strs.SortedSet(keys)
}
