package view

import (
	"net/netip"
	"regexp"
	"strings"

	"steward/internal/record"
)

// hostName matches names whose last label has a letter, so that a mistyped IPv4 address does not pass for one.
var hostName = regexp.MustCompile(`^([\w-]+\.)*[\w-]*[A-Za-z][\w-]*\.?$`)

// addressWarning names the machines whose ip is mistyped, or is zero. Such a value is not refused, since
// a template may have its own use for it.
func addressWarning(machines []Machine) record.Reason {
	var names []string
	for _, m := range machines {
		ip := m.Metadata["ip"]
		_, err := netip.ParseAddr(strings.Trim(ip, "[]"))
		if ip != "" && err != nil && !hostName.MatchString(ip) {
			names = append(names, m.Name)
		}
	}
	if len(names) == 0 {
		return record.Reason{}
	}
	return record.Reason{Code: record.NoAddress, Names: names}
}
