// Package quadlet reads Podman's Quadlet files as far as steward must: which service each becomes, which others it
// needs, where it keeps data and which image it runs. It does no I/O.
//
// It makes no service. That is left to the generator of the host's own Podman, for which [Unit.Input] writes the files.
// Everywhere else, [Unit.Outline] stands in for the service.
package quadlet

import (
	"cmp"
	"slices"
	"strings"

	"steward/manifest/unitfile"
)

// Source is what a copy must know of its Quadlet file, beside the file's own lines.
type Source struct {
	// File is the name of the file, such as web@.container.
	File string `json:"file"`
	// Peers are the files that it refers to, in the order of their first mention.
	Peers []Peer `json:"peers,omitempty"`
}

// Kind is the file's ending.
func (s Source) Kind() unitfile.Kind { return unitfile.KindOf(s.File) }

// Takes reports whether a section means something in the file or in its service. A nil source is that of any other unit.
func (s *Source) Takes(section string) bool {
	return !unitfile.IsQuadletSection(section) || s != nil && (section == "Quadlet" || section == s.Kind().QuadletSection())
}

// Unit is a Quadlet file with its drop-ins, for one service.
type Unit struct {
	Source
	// Service is the name of that service. In a global template, its instance is "%i".
	Service unitfile.Name
	Entries unitfile.Entries
}

// ServiceName returns the name of the service that Podman makes of a file with some entries.
func ServiceName(file unitfile.Name, entries unitfile.Entries) string {
	name := file
	name.Kind = unitfile.Service
	if written := plain(entries.Last(file.Kind.QuadletSection(), "ServiceName")); written != "" {
		name.Prefix = strings.TrimSuffix(written, "@")
	} else if file.Kind != unitfile.Container {
		name.Prefix += "-" + strings.TrimPrefix(string(file.Kind), ".")
	}
	return name.String()
}

// FileName returns the name that a file has for one of its services: web@1.container for web@.container.
func FileName(file string, service unitfile.Name) unitfile.Name {
	name := unitfile.ParseName(file)
	name.Instance = service.Instance
	return name
}

// nameKeys gives the key that names what each kind of file makes.
var nameKeys = map[unitfile.Kind]string{
	unitfile.Container: "ContainerName", unitfile.Pod: "PodName", unitfile.Volume: "VolumeName",
	unitfile.Network: "NetworkName", unitfile.Image: "ImageTag",
}

// WrittenName returns the assignment that names the container, pod, volume or network, or the zero Entry.
func (u Unit) WrittenName() unitfile.Entry { return u.last(nameKeys[u.Kind()]) }

// Resource returns Podman's name for the container, pod, volume, network or image.
func (u Unit) Resource() string {
	file := FileName(u.File, u.Service)
	switch written := plain(u.WrittenName()); {
	case written != "" || file.Kind == unitfile.Image:
		return u.expand(cmp.Or(written, u.value("Image")))
	case file.Kind == unitfile.Container && file.Templated:
		return u.expand("systemd-%p_%i")
	case file.Kind == unitfile.Container:
		return u.expand("systemd-%N")
	case file.Templated:
		return "systemd-" + file.Prefix + "-" + file.Instance
	}
	return "systemd-" + file.Prefix
}

func (u Unit) section() string { return u.Kind().QuadletSection() }

func (u Unit) last(key string) unitfile.Entry { return u.Entries.Last(u.section(), key) }

func (u Unit) value(key string) string { return plain(u.last(key)) }

func (u Unit) list(key string) unitfile.Entries { return u.Entries.List(u.section(), key) }

func (u Unit) expand(text string) string { return u.Service.ExpandInPath(text) }

// plain returns a value without the quotes that Podman takes off its ends.
func plain(e unitfile.Entry) string { return strings.Trim(e.Value, `"`) }

// words returns an entry for each word of some entries, without its quotes.
func words(entries unitfile.Entries) unitfile.Entries {
	var all unitfile.Entries
	for _, e := range entries {
		split, _ := unitfile.Words(e.Value)
		for _, word := range split {
			e.Value = unitfile.Unquote(word)
			all = append(all, e)
		}
	}
	return all
}

// flag returns the values that PodmanArgs= gives to an option of some names.
func (u Unit) flag(names ...string) unitfile.Entries {
	var found unitfile.Entries
	args := words(u.list("PodmanArgs"))
	for i, e := range args {
		name, value, joined := strings.Cut(e.Value, "=")
		switch {
		case !slices.Contains(names, name):
			continue
		case joined:
			e.Value = value
		case name == "--tls-verify": // Of the options that are read here, it alone needs no value.
			e.Value = "true"
		case i+1 < len(args):
			e.Value = args[i+1].Value
		}
		found = append(found, e)
	}
	return found
}

// withFlag returns the assignment to a key, or else the option in PodmanArgs= that wins over it.
func (u Unit) withFlag(key, name string) unitfile.Entry {
	all := append(unitfile.Entries{u.last(key)}, u.flag(name)...)
	return all[len(all)-1]
}
