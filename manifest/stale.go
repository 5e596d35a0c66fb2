package manifest

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

// A shipped file is replaced by renaming another over it. If it is bind-mounted by itself, the mount stays with
// the old one, and only a restart shows the unit the new.

// warnOfStaleMounts warns of such a file in a unit that has asked to be reloaded.
func (l *loader) warnOfStaleMounts(b *unitBuilder) {
	c := &b.content
	if len(c.Shipped) == 0 || c.OnChange != Reload || !l.mayReverify(b.definition.entries) {
		return
	}
	shipped := map[string]bool{}
	for _, f := range c.Shipped {
		shipped[f.Path] = true
	}
	for _, m := range bindMounts(b.name, b.definition.entries) {
		if shipped[m.source] {
			l.Warnf(m.at, diag.StaleMount, "mount a folder that holds the file, or remove OnChange=reload",
				"%s is mounted as a single file, so after a change a reload still finds the old one", m.source)
		}
	}
}

// RestartsForMount reports whether another result of the content's templates restarts it even if it can reload,
// because one of them is mounted as a single file and OnChange= does not ask for a reload.
func (c *Content) RestartsForMount() bool {
	if c.OnChange == Reload || !slices.ContainsFunc(c.Shipped, func(f Shipped) bool { return f.Template }) {
		return false
	}
	name := unitfile.ParseName(c.Name)
	if name.IsTemplate() {
		name.Instance = unknownInstance
	}
	return slices.ContainsFunc(bindMounts(name, c.Entries()), func(m bindMount) bool {
		return slices.ContainsFunc(c.Shipped, func(f Shipped) bool { return f.Template && f.Path == m.source })
	})
}

// bindMount is a path of the host's that is mounted somewhere for a unit, and the line that says so.
type bindMount struct {
	source string
	at     diag.Position
}

func bindMounts(name unitfile.Name, entries unitfile.Entries) []bindMount {
	var mounts []bindMount
	hidesHost := len(entries.WithKey("RootDirectory", "RootImage", "TemporaryFileSystem")) > 0
	for _, e := range slices.Concat(entries.List("Service", "BindPaths"), entries.List("Service", "ExecStartPre"), entries.List("Service", "ExecStart")) {
		for _, written := range boundSources(e, hidesHost) {
			source, _ := name.Expand(directorySpecifiers.Replace(written))
			mounts = append(mounts, bindMount{path.Clean(source), e.Position})
		}
	}
	return mounts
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
