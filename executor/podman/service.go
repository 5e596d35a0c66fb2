package podman

import (
	"strings"

	"steward/manifest/quadlet"
)

// cutAtCommand splits a generated service where the value of Podman's own ExecStart= begins, which is the last one.
func cutAtCommand(service string) (before, rest string) {
	const key = "\nExecStart="
	start := strings.LastIndex(service, key) + len(key)
	return service[:start], service[start:]
}

// PullOnlyIfMissing rewrites the service of a .image file, which would otherwise need the registry at every start.
// The image has been pulled before the service is installed.
func PullOnlyIfMissing(service string, image quadlet.Image) string {
	if len(image.GlobalArgs) > 0 || strings.ContainsAny(image.Name, ` "'\`) {
		return service
	}
	before, rest := cutAtCommand(service)
	return before + `/bin/sh -c '"$$1" image exists -- "$$0" || exec "$$@"' ` + image.Name + " " + rest
}

// RepeatOnReload has a reload of a generated service run the command of its start.
func RepeatOnReload(service string) string {
	before, rest := cutAtCommand(service)
	command, _, _ := strings.Cut(rest, "\n")
	return before + command + "\nExecReload=" + rest
}
