package executor

import (
	"context"
	"encoding/hex"
	"path"
	"strings"

	sd "github.com/coreos/go-systemd/v22/dbus"
)

// properties reads those of one unit, one by one: asking for all costs systemd many times as much.
type properties struct {
	systemd *systemd
	name    string
	err     error // set once the connection is lost
}

// get returns a property, or its zero value if the unit has no such property.
func get[T bool | string | []string | []byte](ctx context.Context, p *properties, iface, key string) (value T) {
	return getOr(ctx, p, iface, key, value)
}

// getOr returns a property, or value if the unit has no such property.
func getOr[T bool | string | []string | []byte | uint64](ctx context.Context, p *properties, iface, key string, value T) T {
	if p.err == nil {
		object := p.systemd.raw.Object(service, unitPath(p.name))
		p.err = lost(object.CallWithContext(ctx, "org.freedesktop.DBus.Properties.Get", 0, service+"."+iface, key).Store(&value))
	}
	return value
}

// readRun fills in what the list of units leaves out about the present run.
func (p *properties) readRun(ctx context.Context, u *unit) {
	if u.active != "inactive" {
		u.invocation = hex.EncodeToString(get[[]byte](ctx, p, "Unit", "InvocationID"))
	}
	if u.active == "failed" || u.restarting() {
		kind := path.Ext(p.name)[1:]
		u.result = get[string](ctx, p, strings.ToUpper(kind[:1])+kind[1:], "Result")
	}
}

func (p *properties) readDefinition(ctx context.Context, triggered bool) definition {
	d := definition{
		known:    true,
		fragment: get[string](ctx, p, "Unit", "FragmentPath"),
		dropIns:  get[[]string](ctx, p, "Unit", "DropInPaths"),
	}
	switch path.Ext(p.name) {
	case ".service":
		d.runsOnce = get[string](ctx, p, "Service", "Type") == "oneshot" && !get[bool](ctx, p, "Service", "RemainAfterExit")
	case ".socket":
		d.triggers = get[[]string](ctx, p, "Unit", "Triggers")
	}
	if triggered {
		d.triggeredBy = get[[]string](ctx, p, "Unit", "TriggeredBy")
	}
	return d
}

// instances lists those of a service template that are active or about to be.
func (p *properties) instances(ctx context.Context, template string) []string {
	if p.err != nil {
		return nil
	}
	var units []sd.UnitStatus
	units, p.err = p.systemd.ListUnitsByPatternsContext(ctx, nil, []string{strings.Replace(template, "@.", "@*.", 1)})
	var names []string
	for _, u := range units {
		if !isDown(u.ActiveState) || u.JobType != "" {
			names = append(names, u.Name)
		}
	}
	return names
}
