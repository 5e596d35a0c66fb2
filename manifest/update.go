package manifest

import (
	"cmp"
	"strconv"
	"strings"
)

func parsePort(word string) (int, bool) {
	port, err := strconv.ParseUint(word, 10, 16)
	return int(port), err == nil && port != 0
}

func (d *draft) readPort(word string) error {
	port, valid := parsePort(word)
	if !valid {
		return mistake("write one number from 1 to 65535", "invalid value %q of Port=", word)
	}
	d.content.Port = port
	return nil
}

func (d *draft) readOnChange(word string) error {
	// Writing the default changes no hash.
	if OnChange(word) != Restart {
		d.content.OnChange = OnChange(word)
	}
	return checkChoice("OnChange=", word, string(Restart), string(Reload), string(LeaveAsIs))
}

func (d *draft) readBudget(word string) error {
	digits, percent := strings.CutSuffix(word, "%")
	switch count, err := strconv.Atoi(digits); {
	case err != nil || count < 1 || percent && count > 100:
		return mistake("write a whole number from 1, or a percentage from 1% to 100%", "invalid value %q of MaxUnavailable=", word)
	case percent:
		d.MaxUnavailable = Budget{Percent: count}
	default:
		d.MaxUnavailable = Budget{Copies: count}
	}
	return nil
}

func (d *draft) readRollback(word string) error {
	rollback, err := parseBool("Rollback", word)
	d.rollback = &rollback
	return err
}

// shareUpdates gives the members of a trigger's group what another says of updates, unless they say it themselves.
func shareUpdates(group []*draft) {
	var budget Budget
	var rollback *bool
	for _, d := range group {
		budget, rollback = cmp.Or(budget, d.MaxUnavailable), cmp.Or(rollback, d.rollback)
	}
	for _, d := range group {
		d.MaxUnavailable, d.rollback = cmp.Or(d.MaxUnavailable, budget), cmp.Or(d.rollback, rollback)
	}
}

// defaultUpdates applies the defaults, once it is settled what is a replica.
func (d *draft) defaultUpdates() {
	interchangeable := d.Global || d.Replica
	if d.Rollback = interchangeable; d.rollback != nil {
		d.Rollback = *d.rollback
	}
	if d.Template != "" && !interchangeable {
		d.MaxUnavailable = cmp.Or(d.MaxUnavailable, Budget{Copies: 1})
	}
}

// checkService reports options that the unit cannot act on.
func (l *loader) checkService(d *draft) {
	c := &d.content
	if d.name.suffix != ".service" {
		const hint = "put it in the service that uses it"
		if c.Port != 0 {
			l.errorf(d.Position("Port"), hint, "Port= needs a service, not a %s unit", d.name.suffix)
		}
		if len(c.Secrets) > 0 {
			l.errorf(d.Position("Secrets"), hint, "Secrets= needs a service, not a %s unit", d.name.suffix)
		}
	}
	if c.OnChange == Reload && !d.canReload() {
		l.errorf(d.Position("OnChange"), "add ExecReload= to a service, or use OnChange=restart", "OnChange=reload needs a unit that can be reloaded")
	} else if c.Discover != nil && c.OnChange == "" && !d.canReload() && d.State == Launched && !d.triggered {
		l.warnf(d.Position("Discover"), "add ExecReload=", "the unit cannot be reloaded, so it is restarted whenever its addresses change")
	}
	if c.Discover != nil && d.State != Inactive {
		l.checkDiscover(d)
	}
	if d.accepted != nil && l.spend(Position{Path: d.Path}, len(d.accepted.source.entries)) {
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

func (d *draft) canReload() bool { return d.source.reloads || d.name.suffix == ".mount" }

// checkAccepted reports options of a template that is no copy of its own, but comes along with its socket.
func (l *loader) checkAccepted(t *draft) {
	for _, f := range t.source.files() {
		for _, e := range f.entries {
			if hint := notForAccepted[e.Key]; hint != "" && isOptions(e.Section) && e.Value != "" {
				l.errorf(e.Position, hint, "%s= does not work in the template of a socket with Accept=yes", e.Key)
			}
		}
	}
}

const inSocket, noAccept = "put it in the socket", "remove it, or use Accept=no"

var notForAccepted = map[string]string{
	"Files": inSocket, "Discover": inSocket, "OnChange": inSocket, "HealthCheck": inSocket, "HealthyAfter": inSocket, "HealthDeadline": inSocket,
	"Secrets": noAccept, "Port": noAccept,
}
