package quadlet

import (
	"fmt"
	"slices"
	"strings"

	"steward/manifest/unitfile"
)

// Input is a folder for Podman's generator, from which it can make one service.
type Input struct {
	// Main names the unit's own file. The others only say what its peers are called.
	Main  string
	Files map[string]string
}

// Input returns the unit as a single file that every Podman since 4.4 reads alike: it has no drop-ins, no comments and
// no [Install]. The unit must be that of a copy. args are more options for "podman run".
func (u Unit) Input(args []string) Input {
	in := Input{Main: FileName(u.File, u.Service).String(), Files: map[string]string{}}
	entries := u.translated()
	for _, use := range u.Uses() {
		peer := u.Peer(use.Value)
		// Releases of Podman differ in what they make of a reference to a template, so they see none.
		name := strings.NewReplacer("@", "_", "%", "_").Replace(peer.Written)
		in.Files[name] = u.stub(name, peer)
		for i, e := range entries {
			if e.Section == use.Section && e.Key == use.Key {
				entries[i].Value = strings.ReplaceAll(e.Value, peer.Written, name)
			}
		}
	}
	settings := []unitfile.Setting{{Section: u.section()}}
	for _, e := range entries {
		if isRead := e.Section == "Unit" || e.Section == "Service" || unitfile.IsQuadletSection(e.Section); isRead && u.Takes(e.Section) && !strings.HasPrefix(e.Key, "X-") {
			settings = append(settings, e.Setting)
		}
	}
	// Podman's own names for these would hold an @, which it refuses.
	if kind := u.Kind(); u.Service.Templated && kind != unitfile.Container && kind != unitfile.Image {
		settings = append(settings, unitfile.Setting{Section: u.section(), Key: nameKeys[kind], Value: u.Resource()})
	}
	for _, arg := range args {
		settings = append(settings, unitfile.Setting{Section: u.section(), Key: "PodmanArgs", Value: asWord(arg)})
	}
	in.Files[in.Main] = format(settings)
	return in
}

// stub returns a file of some name that has a peer's service and resource, and nothing else of it.
func (u Unit) stub(name string, peer Peer) string {
	file := unitfile.ParseName(name)
	fill := func(text string) string { return strings.ReplaceAll(text, "%i", u.Service.Instance) }
	section, resource, service := file.Kind.QuadletSection(), fill(peer.Resource), fill(peer.Service)
	settings := []unitfile.Setting{{Section: section}}
	switch {
	case file.Kind == unitfile.Image:
		settings = append(settings, unitfile.Setting{Section: section, Key: "Image", Value: resource})
	case resource != "systemd-"+file.Prefix:
		settings = append(settings, unitfile.Setting{Section: section, Key: nameKeys[file.Kind], Value: resource})
	}
	if file.Kind == unitfile.Container {
		settings = append(settings, unitfile.Setting{Section: section, Key: "Rootfs", Value: "/"})
	}
	if service != ServiceName(file, nil) {
		settings = append(settings, unitfile.Setting{Section: section, Key: "ServiceName", Value: strings.TrimSuffix(service, string(unitfile.Service))})
	}
	return format(settings)
}

// format writes settings by section. One without a key only asks for its section.
func format(settings []unitfile.Setting) string {
	slices.SortStableFunc(settings, func(a, b unitfile.Setting) int { return strings.Compare(a.Section, b.Section) })
	var text strings.Builder
	for i, s := range settings {
		if i == 0 || s.Section != settings[i-1].Section {
			fmt.Fprintf(&text, "[%s]\n", s.Section)
		}
		if s.Key != "" {
			fmt.Fprintf(&text, "%s=%s\n", s.Key, s.Value)
		}
	}
	return text.String()
}
