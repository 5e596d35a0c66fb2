package systemd

import "context"

// properties reads those of one unit, one by one: asking for all costs systemd many times as much.
type properties struct {
	conn *Conn
	name string
	// err is set once the connection is lost. Later reads then do nothing.
	err error
}

func (c *Conn) properties(name string) *properties { return &properties{conn: c, name: name} }

// get returns a property, or its zero value if the unit has no such property.
func get[T bool | string | []string | []byte | int32](ctx context.Context, p *properties, iface, key string) T {
	var zero T
	return getOr(ctx, p, iface, key, zero)
}

// getOr returns a property, or value if the unit has no such property.
func getOr[T bool | string | []string | []byte | int32 | uint64](ctx context.Context, p *properties, iface, key string, value T) T {
	if p.err != nil {
		return value
	}
	defer p.conn.startTimeout().Stop()
	object := p.conn.bus.Object(busName, unitPath(p.name))
	err := object.CallWithContext(ctx, "org.freedesktop.DBus.Properties.Get", 0, busName+"."+iface, key).Store(&value)
	if IsLost(err) {
		p.err = err
	}
	return value
}
