package manifest

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

// warnOfStaleMounts warns of a shipped file that a unit sees through a bind mount, and is to read again on a
// reload. A shipped file is replaced by renaming another over it, and the mount stays with the old one.
func (l *loader) warnOfStaleMounts(b *unitBuilder) {
	c := &b.content
	reloadsTemplates := c.Discover != nil && c.OnChange != LeaveAsIs && b.definition.canReload
	if len(c.Shipped) == 0 || c.OnChange != Reload && !reloadsTemplates || !l.mayReverify(b.definition.entries) {
		return
	}
	reloaded := map[string]bool{}
	for _, f := range c.Shipped {
		reloaded[f.Path] = c.OnChange == Reload || f.Template
	}
	entries := b.definition.entries
	hidesHost := len(entries.WithKey("RootDirectory", "RootImage", "TemporaryFileSystem")) > 0
	for _, e := range slices.Concat(entries.List("Service", "BindPaths"), entries.List("Service", "ExecStartPre"), entries.List("Service", "ExecStart")) {
		for _, source := range boundSources(e, hidesHost) {
			file, _ := b.name.Expand(directorySpecifiers.Replace(source))
			if file = path.Clean(file); reloaded[file] {
				l.Warnf(e.Position, diag.StaleMount, "mount a folder that holds the file, or have the unit restarted instead",
					"%s is mounted as a single file, so after a change a reload still finds the old one", file)
			}
		}
	}
}

var (
	directorySpecifiers = strings.NewReplacer("%%", "%%", "%E", "/etc", "%S", "/var/lib", "%C", "/var/cache", "%t", "/run")
	// containerMount matches the options with which Podman, Docker and systemd-nspawn mount a path of the host's.
	containerMount = regexp.MustCompile(`\s(?:-v|--volume|--bind|--bind-ro)[= ]?([/%][^:\s]*)|\s--mount[= ](?:\S*,)?(?:src|source)=([^,\s]+)`)
)

// boundSources lists the host's paths that one of a unit's entries mounts somewhere for it.
// hidesHost says that a path of the unit's need not be the host's path of that name.
func boundSources(e unitfile.Entry, hidesHost bool) []string {
	words, _ := unitfile.Words(e.Value)
	for i := range words {
		words[i] = unitfile.Unquote(words[i])
	}
	var sources []string
	if unitfile.IsCommand(e.Key) {
		for _, match := range containerMount.FindAllStringSubmatch(strings.Join(words, " "), -1) {
			sources = append(sources, match[1]+match[2])
		}
		return sources
	}
	for _, word := range words {
		parts := strings.Split(strings.TrimPrefix(word, "-"), ":")
		// A file that is mounted on itself loses the mount when it is replaced, and the new one shows.
		isOnItself := (len(parts) == 1 || parts[1] == parts[0]) && !hidesHost
		if !isOnItself {
			sources = append(sources, parts[0])
		}
	}
	return sources
}
