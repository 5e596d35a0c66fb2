package manifest

import "io/fs"

// Repo is a valid repository.
type Repo struct {
	Units []*Unit
}

// Origin says where a key's value comes from.
type Origin struct {
	Key string `json:"key"`
	Source
	// Shadows lists what lower layers say of the key, strongest first.
	Shadows []Source `json:"shadows,omitempty"`
}

// Source is what one layer says of a key.
type Source struct {
	Value  string `json:"value"`
	Hidden bool   `json:"hidden,omitempty"`
	Layer  string `json:"layer"`          // facts, host, role, machine or runtime
	File   string `json:"file,omitempty"` // the overlay, or the host's flag, variable or file
}

// HostSettings is the content of a host's settings file.
type HostSettings struct {
	// Values is keyed by the known key, however the file spells it.
	Values map[string]HostSetting
	// Metadata is set in place of Values["metadata"] when the file gives a map.
	Metadata Layer
}

// HostSetting is one setting. A scalar is a list of one.
type HostSetting struct {
	Values []string
	Line   int
}

// The reader is not written yet: these fix its signatures.
var unwritten = Problems{{Message: "the repository reader is not written yet"}}

func Load(fsys fs.FS, env string) (*Repo, Problems)               { return nil, unwritten }
func ReadHostMetadata(path string, data []byte) (Layer, Problems) { return nil, unwritten }
func ReadSettings(path string, data []byte, known []string) (HostSettings, Problems) {
	return HostSettings{}, unwritten
}
func (r *Repo) Unit(name string) *Unit            { return nil }
func (r *Repo) Hosts() []Host                     { return nil }
func (r *Repo) Envs() []string                    { return nil }
func (r *Repo) Machine(h Host) Machine            { return Machine{Name: h.Name, ID: h.ID, State: Active} }
func (r *Repo) Trace(h Host) []Origin             { return nil }
func (r *Repo) Render(u *Unit, m Machine) Content { return Content{Name: u.NameOn(m.Name)} }
func (u *Unit) Position(key string) Position      { return Position{Path: u.Path} }
func (u *Unit) Source() []byte                    { return nil }
func (u *Unit) Options() []Setting                { return nil }
