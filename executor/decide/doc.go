// Package decide holds the executor's decisions. It does no I/O and reads no clock.
//
// [Resolve] works out what each copy of a goal comes to beside its neighbours and the host's own units.
// [Next] takes the [Facts] of one copy, and returns the [Step] to take. [Answered] takes in what systemd
// said to that step.
//
// The comment of package executor has the tables of the phases that Next moves a copy through.
package decide
