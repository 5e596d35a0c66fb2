package systemd

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"

	"steward/manifest/unitfile"
)

// List returns the states and jobs of the named units, in the same order.
func (c *Conn) List(ctx context.Context, names []string) ([]Unit, error) {
	defer c.startTimeout().Stop()
	statuses, err := c.manager.ListUnitsByNamesContext(ctx, names)
	if err != nil {
		return nil, err
	}
	// An alias is answered under its unit's name, so only the position tells the answers apart.
	if len(statuses) != len(names) {
		return nil, fmt.Errorf("systemd described %d of %d units", len(statuses), len(names))
	}
	units := make([]Unit, len(statuses))
	for i, s := range statuses {
		units[i] = Unit{Load: s.LoadState, Active: s.ActiveState, Sub: s.SubState, Job: s.JobType}
	}
	return units, c.noteShutdown(ctx, units)
}

// noteShutdown fills in AwaitsShutdown. It asks systemd only if some unit waits to be stopped.
func (c *Conn) noteShutdown(ctx context.Context, units []Unit) error {
	awaitsStop := func(u Unit) bool { return u.Active == "active" && u.Job == "stop" }
	if !slices.ContainsFunc(units, awaitsStop) {
		return nil
	}
	shuttingDown, err := c.ShuttingDown(ctx)
	for i, u := range units {
		units[i].AwaitsShutdown = shuttingDown && awaitsStop(u)
	}
	return err
}

// ReadRun describes the run of a unit that [Conn.List] returned.
func (c *Conn) ReadRun(ctx context.Context, name string, listed Unit) (Run, error) {
	p := c.properties(name)
	var run Run
	if listed.Active != "inactive" {
		run.Invocation = hex.EncodeToString(get[[]byte](ctx, p, "Unit", "InvocationID"))
	}
	if listed.Failed() || listed.AutoRestarting() {
		run.Result = get[string](ctx, p, unitfile.KindOf(name).Section(), "Result")
	}
	if run.Result != "" && unitfile.KindOf(name) == unitfile.Service {
		run.MainExit = Exit{get[int32](ctx, p, "Service", "ExecMainCode"), get[int32](ctx, p, "Service", "ExecMainStatus")}
		// Restart= may have begun the next run between the two, which would pair one run's code with another's status.
		if hex.EncodeToString(get[[]byte](ctx, p, "Unit", "InvocationID")) != run.Invocation {
			run.MainExit = Exit{}
		}
	}
	return run, p.err
}

// ReadBeginning returns when a unit's latest run began, in milliseconds since 1970, or 0 if it has had none.
func (c *Conn) ReadBeginning(ctx context.Context, name string) (int64, error) {
	p := c.properties(name)
	microseconds := getOr(ctx, p, "Unit", "InactiveExitTimestamp", uint64(0))
	return int64(microseconds / 1000), p.err
}

// ReadEndedRun returns the ID of an inactive unit's last run. systemd knows it only while something, such as a
// trigger, keeps the unit loaded. It is empty if the unit has started again meanwhile.
func (c *Conn) ReadEndedRun(ctx context.Context, name string) (string, error) {
	p := c.properties(name)
	run := hex.EncodeToString(get[[]byte](ctx, p, "Unit", "InvocationID"))
	if run != "" && get[string](ctx, p, "Unit", "ActiveState") != "inactive" {
		return "", p.err
	}
	return run, p.err
}

// ReadMembers lists the units in a slice that are active or have a job, with any others that require it.
func (c *Conn) ReadMembers(ctx context.Context, slice string) ([]string, error) {
	names, err := c.ReadDependencies(ctx, slice, "RequiredBy")
	if err != nil || len(names) == 0 {
		return nil, err
	}
	units, err := c.List(ctx, names)
	var members []string
	for i, u := range units {
		if !u.Idle() {
			members = append(members, names[i])
		}
	}
	return members, err
}

// ReadReloadResult returns the result of a service's latest reload, or "" for a unit of another kind.
func (c *Conn) ReadReloadResult(ctx context.Context, name string) (string, error) {
	p := c.properties(name)
	result := get[string](ctx, p, "Service", "ReloadResult")
	return result, p.err
}

// ReadDefinition reads a unit's definition. It leaves out TriggeredBy unless triggered is set, which saves a call.
func (c *Conn) ReadDefinition(ctx context.Context, name string, triggered bool) (Definition, error) {
	p := c.properties(name)
	d := Definition{
		Fragment: get[string](ctx, p, "Unit", "FragmentPath"),
		DropIns:  get[[]string](ctx, p, "Unit", "DropInPaths"),
	}
	switch unitfile.KindOf(name) {
	case unitfile.Service:
		d.RunsOnce = get[string](ctx, p, "Service", "Type") == "oneshot" && !get[bool](ctx, p, "Service", "RemainAfterExit")
	case unitfile.Socket:
		d.Triggers = get[[]string](ctx, p, "Unit", "Triggers")
	}
	if triggered {
		d.TriggeredBy = get[[]string](ctx, p, "Unit", "TriggeredBy")
	}
	return d, p.err
}

// ReadDependencies lists the units that a unit has a dependency of one kind on, such as "After".
func (c *Conn) ReadDependencies(ctx context.Context, name, kind string) ([]string, error) {
	p := c.properties(name)
	names := get[[]string](ctx, p, "Unit", kind)
	return names, p.err
}

// ActiveInstances lists those instances of a template that are active or have a job.
func (c *Conn) ActiveInstances(ctx context.Context, template string) ([]string, error) {
	defer c.startTimeout().Stop()
	units, err := c.manager.ListUnitsByPatternsContext(ctx, nil, []string{unitfile.ParseName(template).WithInstance("*")})
	var names []string
	for _, u := range units {
		if !isDown(u.ActiveState) || u.JobType != "" {
			names = append(names, u.Name)
		}
	}
	return names, err
}
