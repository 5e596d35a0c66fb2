package quadlet

import (
	"path"
	"slices"
	"strings"

	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

// Home is the folder that relative paths are beneath: the one in which the file would be without steward.
const Home = "/etc/containers/systemd"

// mount is something of the host's that a container or pod is given.
type mount struct {
	unitfile.Entry
	// source is a path, the name of a volume, or that of a Quadlet file.
	source   string
	writable bool
}

// mounts reads Volume=, Mount= and their options in PodmanArgs=. It leaves out what ends with the container.
func (u Unit) mounts() []mount {
	var mounts []mount
	for _, e := range slices.Concat(u.list("Volume"), u.flag("-v", "--volume")) {
		if parts := strings.SplitN(plain(e), ":", 3); len(parts) > 1 {
			options := strings.Split(strings.Join(parts[2:], ""), ",")
			// The option O lays a passing layer over the source.
			mounts = append(mounts, mount{e, parts[0], !slices.Contains(options, "ro") && !slices.Contains(options, "O")})
		}
	}
	for _, e := range slices.Concat(words(u.list("Mount")), u.flag("--mount")) {
		mounts = append(mounts, readMount(e))
	}
	return slices.DeleteFunc(mounts, func(m mount) bool { return m.source == "" })
}

// readMount reads a value such as type=bind,source=/a,target=/b.
func readMount(e unitfile.Entry) mount {
	m := mount{Entry: e, writable: true}
	for option := range strings.SplitSeq(e.Value, ",") {
		key, value, _ := strings.Cut(option, "=")
		switch key {
		case "source", "src":
			m.source = value
		case "type":
			m.writable = m.writable && (value == "volume" || value == "bind" || value == "glob")
		case "ro", "readonly":
			m.writable = m.writable && strings.EqualFold(value, "false")
		}
	}
	return m
}

// isPath tells the source of a bind mount from the name of a volume. Of the specifiers, only those for folders begin one.
func isPath(source string) bool {
	return strs.HasAnyPrefix(source, "/", ".", "%C", "%D", "%E", "%L", "%S", "%T", "%V", "%d", "%h", "%t")
}

var folderSpecifiers = strings.NewReplacer(
	"%%", "%%", "%C", "/var/cache", "%D", "/usr/share", "%E", "/etc", "%L", "/var/log", "%S", "/var/lib",
	"%T", "/tmp", "%V", "/var/tmp", "%d", "/run/credentials", "%h", "/root", "%t", "/run")

// hostPath returns the absolute path that a written one stands for.
func (u Unit) hostPath(written string) string {
	p := u.expand(folderSpecifiers.Replace(written))
	if !path.IsAbs(p) {
		p = path.Join(Home, p)
	}
	return path.Clean(p)
}

// Storage is a place on the host that a container or pod can write to.
type Storage struct {
	// Entry is the line that mounts it.
	unitfile.Entry
	// Exactly one of Volume and Path is set. Peer is the reference to the volume's file, if it has one.
	Volume, Path, Peer string
}

// passing has the folders whose content is not a unit's to keep.
var passing = []string{"/dev", "/proc", "/sys", "/run", "/var/run", "/tmp", "/etc/localtime", "/etc/timezone"}

// Storage lists the named volumes and the paths that the unit can leave data in.
func (u Unit) Storage() []Storage {
	var all []Storage
	for _, m := range u.mounts() {
		p := u.hostPath(m.source)
		switch peer := u.Peer(m.source); {
		case !m.writable:
		case peer.Resource != "":
			all = append(all, Storage{Entry: m.Entry, Volume: peer.Resource, Peer: m.source})
		case !isPath(m.source):
			all = append(all, Storage{Entry: m.Entry, Volume: u.expand(m.source)})
		case !slices.ContainsFunc(passing, func(folder string) bool { return strings.HasPrefix(p+"/", folder+"/") }):
			all = append(all, Storage{Entry: m.Entry, Path: p})
		}
	}
	return all
}

// KeepsNothingHere reports whether a volume is in memory or on a file server, and so ties its users to no machine.
func (u Unit) KeepsNothingHere() bool {
	return u.Kind() == unitfile.Volume && slices.Contains([]string{"tmpfs", "nfs", "nfs4", "cifs"}, u.value("Type"))
}

// Companion is a path that is written relative to the Quadlet file.
type Companion struct {
	// Entry has that path as its value, with the specifiers of the unit's name filled in.
	unitfile.Entry
	// Path is where Podman looks for it.
	Path     string
	Writable bool
}

// Companions lists the relative paths in EnvironmentFile=, Volume= and Mount=.
func (u Unit) Companions() []Companion {
	var all []Companion
	add := func(e unitfile.Entry, written string, writable bool) {
		e.Value = u.expand(written)
		all = append(all, Companion{e, u.hostPath(written), writable})
	}
	for _, e := range words(u.list("EnvironmentFile")) {
		if !strs.HasAnyPrefix(e.Value, "/", "%") {
			add(e, e.Value, false)
		}
	}
	for _, m := range u.mounts() {
		if strings.HasPrefix(m.source, ".") && m.Key != "PodmanArgs" {
			add(m.Entry, m.source, m.writable)
		}
	}
	return all
}
