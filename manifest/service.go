package manifest

import (
	"strconv"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

func parsePort(word string) (int, bool) {
	port, err := strconv.ParseUint(word, 10, 16)
	return int(port), err == nil && port != 0
}

func (d *draft) readPort(word string) error {
	port, valid := parsePort(word)
	if !valid {
		return diag.Errorf("write one number from 1 to 65535", "invalid value %q of Port=", word)
	}
	d.content.Port = port
	return nil
}

// checkService reports options that the unit cannot act on.
func (l *loader) checkService(d *draft) {
	c := &d.content
	if d.name.Kind != ".service" {
		const hint = "put it in the service that uses it"
		if c.Port != 0 {
			l.Errorf(d.Position("Port"), hint, "Port= needs a service, not a %s unit", d.name.Kind)
		}
		if len(c.Secrets) > 0 {
			l.Errorf(d.Position("Secrets"), hint, "Secrets= needs a service, not a %s unit", d.name.Kind)
		}
	}
	if c.OnChange == Reload && !d.canReload() {
		l.Errorf(d.Position("OnChange"), "add ExecReload= to a service, or use OnChange=restart", "OnChange=reload needs a unit that can be reloaded")
	} else if c.Discover != nil && c.OnChange == "" && !d.canReload() && d.State == Launched && !d.triggered {
		l.Warnf(d.Position("Discover"), "add ExecReload=", "the unit cannot be reloaded, so it is restarted whenever its addresses change")
	}
	if c.Discover != nil && d.State != Inactive {
		l.checkDiscover(d)
	}
	if d.accepted != nil && l.spend(diag.Position{Path: d.Path}, len(d.accepted.source.entries)) {
		l.checkAccepted(d.accepted)
	}
}

func (l *loader) checkDiscover(d *draft) {
	at := d.Position("Discover")
	for _, pattern := range d.content.Discover {
		if pattern = publicName(pattern); l.find(pattern) == nil && len(l.matches(at, pattern)) == 0 {
			l.warnOfUnknown(at, pattern, "Discover= names %q, which matches no unit")
		}
	}
}

func (d *draft) canReload() bool { return d.source.reloads || d.name.Kind == ".mount" }

// checkAccepted reports options of a template that is no copy of its own, but comes along with its socket.
func (l *loader) checkAccepted(t *draft) {
	for _, f := range t.source.files() {
		for _, e := range f.Entries {
			if hint := notForAccepted[e.Key]; hint != "" && unitfile.IsOptionSection(e.Section) && e.Value != "" {
				l.Errorf(e.Position, hint, "%s= does not work in the template of a socket with Accept=yes", e.Key)
			}
		}
	}
}

const inSocket, noAccept = "put it in the socket", "remove it, or use Accept=no"

var notForAccepted = map[string]string{
	"Files": inSocket, "Discover": inSocket, "OnChange": inSocket, "HealthCheck": inSocket, "HealthyAfter": inSocket, "HealthDeadline": inSocket,
	"Secrets": noAccept, "Port": noAccept,
}
