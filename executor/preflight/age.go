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

var (
	// namedCredentials is for a command that is known to need them.
	namedCredentials = unitfile.Addition{Name: "$CREDENTIALS_DIRECTORY in ExecStartPre=", Since: credentialsBeforeStart, Essential: true}
	// possibleCredentials is for a program that may look for them by itself.
	possibleCredentials = unitfile.Addition{Name: "credentials in ExecStartPre=", Since: credentialsBeforeStart}
)

// Lacking lists what some content uses that a release of systemd does not have.
func Lacking(c *manifest.Content, release int) []unitfile.Addition {
	name, service := c.Service()
	entries := service
	if name != c.Name {
		entries = slices.Concat(c.Entries(), service)
	}
	lacking := entries.AdditionsAfter(release)
	if release < credentialsBeforeStart && (len(c.Secrets) > 0 || hasCredentials(service)) {
		lacking = append(lacking, credentialsInStartPre(service)...)
	}
	return lacking
}

func hasCredentials(service unitfile.Entries) bool {
	return len(service.List("Service", "LoadCredential"))+len(service.List("Service", "SetCredential")) > 0
}

// credentialsInStartPre lists what a service with credentials would miss in its ExecStartPre=.
func credentialsInStartPre(service unitfile.Entries) []unitfile.Addition {
	var missed []unitfile.Addition
	for _, e := range service.List("Service", "ExecStartPre") {
		if namesCredentials(e.Value) {
			return []unitfile.Addition{namedCredentials}
		}
		commands, _ := unitfile.ParseCommands(e.Value)
		if slices.ContainsFunc(commands, mayReadCredentials) {
			missed = []unitfile.Addition{possibleCredentials}
		}
	}
	return missed
}

func namesCredentials(line string) bool {
	withSpecifier := strings.Contains(strings.ReplaceAll(line, "%%", ""), "%d")
	return withSpecifier || strings.Contains(line, "CREDENTIALS_DIRECTORY") || strings.Contains(line, "/run/credentials/")
}

func mayReadCredentials(c unitfile.Command) bool {
	return !slices.Contains(inertPrograms, path.Base(c.Program))
}
