package preflight

import (
	"path"
	"slices"
	"strings"

	"steward/manifest"
	"steward/manifest/unitfile"
)

// credentialsBeforeStart is the first release of systemd in which ExecStartPre= gets the unit's credentials.
const credentialsBeforeStart = 252

// Lacking lists what some content uses that a release of systemd does not have.
func Lacking(c *manifest.Content, release int) []unitfile.Addition {
	name, service := c.Service()
	entries := service
	if name != c.Name {
		entries = slices.Concat(c.Entries(), service)
	}
	lacking := entries.AdditionsAfter(release)
	if release < credentialsBeforeStart && (len(c.Secrets) > 0 || hasCredentials(service)) {
		if addition, used := credentialsInStartPre(service); used {
			lacking = append(lacking, addition)
		}
	}
	return lacking
}

func hasCredentials(service unitfile.Entries) bool {
	return len(service.List("Service", "LoadCredential"))+len(service.List("Service", "SetCredential")) > 0
}

// credentialsInStartPre is essential for a command that names the credentials. Any other program may read them, too.
func credentialsInStartPre(service unitfile.Entries) (addition unitfile.Addition, used bool) {
	addition = unitfile.Addition{Name: "credentials in ExecStartPre=", Since: credentialsBeforeStart}
	for _, e := range service.List("Service", "ExecStartPre") {
		namesThem := strings.Contains(e.Value, "CREDENTIALS_DIRECTORY") || strings.Contains(e.Value, "/credentials/") ||
			strings.Contains(strings.ReplaceAll(e.Value, "%%", ""), "%d")
		if namesThem {
			addition.Essential = true
			return addition, true
		}
		commands, _ := unitfile.ParseCommands(e.Value)
		used = used || slices.ContainsFunc(commands, func(c unitfile.Command) bool { return !slices.Contains(inertPrograms, path.Base(c.Program)) })
	}
	return addition, used
}
