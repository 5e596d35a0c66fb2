// Package preflight looks at a host for what keeps systemd from executing a service's commands. It runs none of them.
//
// [Inspector.Check] says beforehand that a start is certain to fail. [Inspector.Diagnose] says why one has failed,
// and whether any command can have run. systemd cannot tell that by itself: it reports a step that failed as an
// exit status from 200 up, and a program may exit with the same number.
//
// [Lacking] says what of a unit the host's systemd is too old for.
//
// Check and Diagnose err on one side: what they cannot see into, such as an image or a specifier that depends on the host, is sound.
package preflight
