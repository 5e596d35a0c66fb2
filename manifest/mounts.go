package manifest

import (
	"path"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"

	"steward/manifest/unitfile"
)

// managedDirectories gives the folder that the words of each key are below.
var managedDirectories = map[string]string{
	"StateDirectory": "/var/lib", "CacheDirectory": "/var/cache", "LogsDirectory": "/var/log",
	"RuntimeDirectory": "/run", "ConfigurationDirectory": "/etc",
}

// pathEntries selects the entries outside [Unit] from which systemd derives a RequiresMountsFor=.
func pathEntries(entries unitfile.Entries, kind unitfile.Kind) unitfile.Entries {
	var paths unitfile.Entries
	section := kind.Section()
	for _, key := range []string{"WorkingDirectory", "RootDirectory", "RootImage", "Where", "What"} {
		// A source such as //server/share is no path of the host's.
		if e := entries.Last(section, key); e.Value != "" && !strings.HasPrefix(e.Value, "//") {
			paths = append(paths, e)
		}
	}
	for _, list := range []string{"StateDirectory", "CacheDirectory", "LogsDirectory", "RuntimeDirectory", "ConfigurationDirectory", "Listen", "Path"} {
		paths = append(paths, entries.List(section, list)...)
	}
	return paths
}

// mountsBehind names the mount units that systemd requires for one word of a key, if the host has them.
func mountsBehind(key, word string) []string {
	if folder, isManaged := managedDirectories[key]; isManaged {
		name, _, _ := strings.Cut(word, ":")
		word = folder + "/" + name
	}
	dir := path.Clean(word[:min(len(word), unitfile.MaxNameLength)]) // No longer path can be a unit's name.
	if key == "Where" {
		dir = path.Dir(dir)
	}
	var mounts []string
	for ; path.IsAbs(dir) && dir != "/"; dir = path.Dir(dir) {
		mounts = append(mounts, unit.UnitNamePathEscape(dir)+string(unitfile.Mount))
	}
	return mounts
}

// mountsFor is [mountsBehind], narrowed to the repository's units.
func (l *loader) mountsFor(key, word string) []string {
	if !l.hasMounts {
		return nil
	}
	return slices.DeleteFunc(mountsBehind(key, word), func(name string) bool { return l.byName[name] == nil })
}

// Mounts names the mount units that systemd requires for a copy's paths, whether or not the repository has them.
func (u *Unit) Mounts(copyName string) []string {
	var mounts []string
	name := unitfile.ParseName(copyName)
	for _, e := range u.definition.links {
		if kindOfLink(e) != needsPath {
			continue
		}
		for _, word := range linkWords(e) {
			mounts = append(mounts, mountsBehind(e.Key, name.ExpandInPath(word))...)
		}
	}
	return mounts
}
