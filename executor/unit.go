package executor

import (
	"cmp"
	"slices"
	"strings"
)

// unit is what systemd says of a unit.
type unit struct {
	load, active, sub string
	job               string // the type of its pending job
	invocation        string // read unless it is inactive
	result            string // read while it is failed or about to be restarted
	reloadResult      string // read while it is being refreshed
	// connections are the instances of an Accept=yes socket's service. They are read while it is being removed.
	connections []string
	definition
	history
}

// definition is the part of a unit that only a reload changes.
type definition struct {
	known       bool
	fragment    string
	dropIns     []string
	runsOnce    bool // a oneshot without RemainAfterExit=
	triggeredBy []string
	triggers    []string
}

// history is what signals have told of a unit's latest run. It cannot be asked for, since
// systemd unloads an inactive unit at once. It is empty for what happened while steward was away.
type history struct {
	jobFailure string // the result of a start job that did not succeed
	stopped    bool   // a job took it down
	unmet      bool   // a Condition…= was false
	outcome    string // a service's latest result
	crashes    int    // failures that Restart= caught, over all runs
	crash      string // the result of the last of them
}

func isDown(active string) bool { return active == "inactive" || active == "failed" }

func (u unit) down() bool { return isDown(u.active) }

// idle reports whether the unit is down and about to stay so.
func (u unit) idle() bool { return u.down() && u.job == "" }

// up reports whether the unit has started and is about to stay so.
func (u unit) up() bool {
	return !u.down() && u.active != "activating" && u.active != "deactivating" && !u.ending()
}

// steady reports whether the unit is active, with nothing under way.
func (u unit) steady() bool { return u.active == "active" && u.job == "" }

// ending reports whether a job is taking the present run down.
func (u unit) ending() bool { return u.job == "stop" || u.job == "restart" }

func (u unit) restarting() bool { return strings.HasPrefix(u.sub, "auto-restart") }

// timed reports whether the unit's runs are a timer's, or otherwise end by themselves.
func (u unit) timed() bool { return u.runsOnce || hasTimer(u.triggeredBy) }

func hasTimer(triggers []string) bool {
	return slices.ContainsFunc(triggers, func(name string) bool { return strings.HasSuffix(name, ".timer") })
}

// failure says why a unit that should be active is not.
func (u unit) failure() string {
	switch {
	case u.active == "failed" || u.restarting():
		return failedWith(u.result)
	case u.jobFailure == "dependency":
		return "a unit that it requires did not start"
	case u.jobFailure != "":
		return "its start job ended with result " + u.jobFailure
	}
	return "it exited"
}

func failedWith(result string) string { return "it failed with result " + cmp.Or(result, "unknown") }
