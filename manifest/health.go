package manifest

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

var (
	defaultHealth = Health{After: 5 * time.Second, Deadline: time.Minute}

	probeScheme  = regexp.MustCompile(`^(?i:https?|tcp)://`)
	portVariable = regexp.MustCompile(`\$STEWARD_PORT\b|\$\{STEWARD_PORT\}`)
	// nearAddress matches what was meant as an address, and would fail for ever as a command.
	nearAddress = regexp.MustCompile(`^(?i:` + strings.Join([]string{
		`[a-z][a-z0-9+]*:/`, `(https?|tcp)(:|//|$)`, // It has another scheme, or a broken one.
		`([\w.-]*|\[[\w:]*\]):[\d$]`, `(localhost|[\d.]+|\$\{?STEWARD_PORT\}?)(/|$)`, // It has no scheme.
		`/((health|ready|live)z?|ping|status)?$`, `(?-i:GET|HEAD) /`, // It is a path alone.
	}, "|") + `)`)
)

// Address gives the address to probe, with host and port filled in, for a copy that serves on port.
// It reports false if the check is a command, or if there is none.
func (h Health) Address(port int) (*url.URL, bool) {
	if !probeScheme.MatchString(h.Check) {
		return nil, false
	}
	address, err := url.Parse(portVariable.ReplaceAllLiteralString(h.Check, strconv.Itoa(port)))
	if err != nil {
		return nil, false
	}
	defaultPort := map[string]string{"http": "80", "https": "443"}[address.Scheme]
	if port != 0 {
		defaultPort = strconv.Itoa(port)
	}
	address.Host = net.JoinHostPort(cmp.Or(address.Hostname(), "127.0.0.1"), cmp.Or(address.Port(), defaultPort))
	return address, true
}

func (b *unitBuilder) readHealthCheck(line string) error {
	words, closed := unitfile.Words(line)
	if len(words) == 1 && closed && (probeScheme.MatchString(unitfile.Unquote(line)) || nearAddress.MatchString(unitfile.Unquote(line))) {
		line = unitfile.Unquote(line)
	}
	isAddress := probeScheme.MatchString(line)
	switch {
	case !closed:
		return diag.Errorf("", "unclosed quote in HealthCheck=%s", line)
	case isAddress && len(words) > 1:
		return diag.Errorf("give one address, and put a comment on a line of its own", "HealthCheck= has more than an address: %q", line)
	case !isAddress && nearAddress.MatchString(line):
		return diag.Errorf("start an address with http://, https:// or tcp://, as in http://:8080/health", "HealthCheck= is neither an address nor a command: %q", line)
	case line == "yes" || line == "no" || line == "on" || line == "off" || line == "none":
		return diag.Errorf("give an address or a command, or leave it empty for no check", "invalid value %q of HealthCheck=", line)
	}
	b.content.Health.Check = line
	return nil
}

// checkProbe says why the check cannot work for a unit with the given Port=.
func (h Health) checkProbe(port int) error {
	if port == 0 && portVariable.MatchString(h.Check) {
		return diag.Errorf("set Port=, or write the number", "HealthCheck= uses $STEWARD_PORT, but the unit has no Port=")
	}
	if !probeScheme.MatchString(h.Check) {
		return nil
	}
	address, ok := Health{Check: withAnyInstance(h.Check)}.Address(port)
	if !ok || strings.Contains(address.Host, "$") || strings.Count(address.Host, ":") > 1 && net.ParseIP(address.Hostname()) == nil {
		return diag.Errorf("write it as http://HOST:PORT/PATH or tcp://HOST:PORT; the only variable is $STEWARD_PORT", "invalid address %q in HealthCheck=", h.Check)
	}
	_, valid := parsePort(address.Port())
	switch {
	case !valid:
		return diag.Errorf("give a port from 1 to 65535, or set Port=", "the address %q in HealthCheck= has no valid port", h.Check)
	case address.Scheme == "tcp" && strings.Trim(address.RequestURI(), "/") != "":
		return diag.Errorf("remove the path, or use http://", "the tcp:// address %q in HealthCheck= has a path", h.Check)
	}
	return nil
}

func (b *unitBuilder) readHealthyAfter(text string) error {
	return readTimeSpan(&b.content.Health.After, "HealthyAfter", text)
}

func (b *unitBuilder) readHealthDeadline(text string) error {
	return readTimeSpan(&b.content.Health.Deadline, "HealthDeadline", text)
}

func readTimeSpan(into *time.Duration, key, text string) error {
	const maxLength = 128
	if len(text) <= maxLength {
		if span, ok := unitfile.ParseTimeSpan(unitfile.Unquote(text)); ok && span < unitfile.MaxTimeSpan {
			*into = span
			return nil
		}
	}
	return diag.Errorf("write a time below a day, such as 500ms, 10s or 1min 30s", "invalid value %q of %s=", text, key)
}

func (l *loader) checkHealth(b *unitBuilder) {
	h := b.content.Health
	if h.Check != "" {
		l.Check(b.Position("HealthCheck"), h.checkProbe(b.content.Port))
	}
	if h.Deadline <= h.After {
		at := b.Position("HealthDeadline")
		if at.Line == 0 {
			at = b.Position("HealthyAfter")
		}
		l.Errorf(at, "raise HealthDeadline=, or lower HealthyAfter=",
			"no copy could become healthy: it must stay well for %v (HealthyAfter=) within %v (HealthDeadline=)", h.After, h.Deadline)
	}
}
