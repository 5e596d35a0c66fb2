package metadata

import (
	"math"
	"strconv"
	"strings"

	"steward/manifest/diag"
)

// Resources holds amounts by name, in thousandths, so that cpu=0.5 is exact.
type Resources map[string]int64

// MaxAmount is the largest amount of a resource, 1P, in whole units.
const MaxAmount = 1 << 50

const sizePrefixes = "KMGTP"

// parseNumber reads a decimal number or a size. As in systemd, sizes count in powers of 1024.
// It does not allocate: selectors call it for every machine.
func parseNumber(text string) (float64, bool) {
	end := 0
	for end < len(text) && (text[end] >= '0' && text[end] <= '9' || text[end] == '.' || end == 0 && text[0] == '-') {
		end++
	}
	if end == 0 {
		return 0, false
	}
	number, err := strconv.ParseFloat(text[:end], 64)
	if err != nil {
		return 0, false
	}
	suffix := strings.TrimPrefix(text[end:], " ")
	if suffix != "" {
		if i := strings.IndexByte(sizePrefixes, suffix[0]&^('a'-'A')); i >= 0 {
			number = math.Ldexp(number, 10*(i+1))
			suffix = strings.TrimPrefix(suffix[1:], "i")
		}
	}
	return number, suffix == "" || suffix == "B" || suffix == "b"
}

// ParseAmount reads an amount of the named resource, in thousandths.
func ParseAmount(name, text string) (int64, error) {
	number, ok := parseNumber(text)
	hint := "write a number such as 2 or 0.5, or a size such as 512M or 16G"
	if name == "cpu" {
		// 500m is half a processor to anyone who knows Kubernetes, and never 500 megabytes of them.
		plain, milli := strings.CutSuffix(text, "m")
		number, ok = parseNumber(plain)
		ok = ok && strings.Trim(plain, "-0123456789.") == ""
		if milli {
			number /= 1000
		}
		hint = "write a number of processors, such as 2 or 0.5"
	}
	switch {
	case !ok || number < 0:
		return 0, diag.Errorf(hint, "invalid amount %q for %q", text, name)
	case number > MaxAmount:
		return 0, diag.Errorf("the limit is 1P", "amount %q for %q is too large", text, name)
	case number > 0 && number < 0.001:
		return 0, diag.Errorf("the least is 0.001", "amount %q for %q is too small", text, name)
	}
	return int64(math.Round(number * 1000)), nil
}

// FormatAmount writes an amount of the named resource for people: 512M, 1.5G, 0.5, 3.
// Memory is always a size; any other amount only if it is at least 1M.
func FormatAmount(name string, thousandths int64) string {
	number, suffix := float64(thousandths)/1000, ""
	if name == "memory" || name != "cpu" && math.Abs(number) >= 1<<20 {
		for i := 0; i < len(sizePrefixes) && math.Abs(number) >= 1024; i++ {
			number /= 1024
			suffix = sizePrefixes[i : i+1]
		}
	}
	if suffix != "" {
		number = math.Round(number*100) / 100
	}
	return strconv.FormatFloat(number, 'f', -1, 64) + suffix
}

var resourceAliases = map[string]string{"cpus": "cpu", "CPU": "cpu", "mem": "memory", "ram": "memory"}

// LintResourceName warns of a near miss of the two resources that every host has.
func LintResourceName(c *diag.Collector, at diag.Position, name string) {
	meant := resourceAliases[name]
	if meant == "" && name != "memory" && name != "cpu" {
		meant = diag.Suggest(name, []string{"memory"})
	}
	if meant != "" {
		c.Warnf(at, diag.UnknownResource, diag.Suggestion(meant), "%q is a resource of its own, not the host's %s", name, meant)
	}
}
