package manifest

import (
	"io/fs"
	"time"

	"steward/manifest/internal/catalog"
	"steward/manifest/unitfile"
)

// GeneratedDropIn is the name, without .conf, of the drop-in that holds [Content.Settings]. It sorts last.
const GeneratedDropIn = catalog.GeneratedDropIn

// Content is all that a machine gets for one copy. It is stored on the machine as JSON.
type Content struct {
	Name string `json:"name"`
	// Hash identifies the content: Version and every field below that acts on the machine.
	// Comments, layout and placement options are no part of it.
	Hash string `json:"hash"`
	// Version covers what systemd can see, in 40 hex digits. A running copy restarts when it changes.
	Version string `json:"version"`

	// Files are the unit and its drop-ins as written, named after the copy, not its template.
	// A socket with Accept=yes also brings its service template.
	Files []File `json:"files"`
	// Quadlet is set for a service that the host's Podman generates. Files then has only drop-ins.
	Quadlet *Quadlet `json:"quadlet,omitempty"`
	// Settings come from presets and overlays, and go into the generated drop-in in this order.
	Settings []unitfile.Setting `json:"settings,omitempty"`

	// Start is false for State=loaded and for a service that a trigger starts.
	Start bool `json:"start,omitempty"`
	// Triggered marks a service that a timer, socket or path starts.
	Triggered bool `json:"triggered,omitempty"`
	TakeOver  bool `json:"takeOver,omitempty"`
	// Fence is how long it may take to stop once its machine's guard has ended. It is 0 unless Failover=fenced.
	Fence time.Duration `json:"fence,omitempty"`
	// Globs are the [Unit] dependencies that stand for their matches on the same machine.
	Globs []unitfile.Setting `json:"globs,omitempty"`
	// BoundTo lists the units that it both follows and binds to: it starts only while they are active.
	BoundTo []string `json:"boundTo,omitempty"`
	// Install lists WantedBy= and RequiredBy= towards other units of the repository, one unit each.
	Install []unitfile.Setting `json:"install,omitempty"`

	// Shipped and Secrets come from Files= and Secrets=. Like Port, they are part of Version.
	Shipped []Shipped `json:"shipped,omitempty"`
	Secrets []Secret  `json:"secrets,omitempty"`
	// Artifacts come from Artifact= and Image=. All but their tokens is part of Version.
	Artifacts Artifacts `json:"artifacts,omitempty"`
	// Env is the cluster's environment, if a template reads it. It is then part of Version.
	Env string `json:"env,omitempty"`
	// Port is the first port that the copy may be given, or 0 if it has none.
	Port int `json:"port,omitempty"`
	// Discover lists the unit names and globs whose addresses its templates get.
	Discover []string `json:"discover,omitempty"`
	OnChange OnChange `json:"onChange,omitempty"`
	Health   Health   `json:"health"`

	// Timed marks a service that a timer starts, for [Diff]. It is neither stored nor hashed: a machine asks systemd.
	Timed bool `json:"-"`
	// Traits are for the leader. They are neither stored nor hashed.
	Traits Traits `json:"-"`
}

// Shipped is a file that comes with a unit.
type Shipped struct {
	// Source is a path in the repository. Path is on the machine, absolute and clean.
	Source string      `json:"source"`
	Path   string      `json:"path"`
	Mode   fs.FileMode `json:"mode"`
	Data   []byte      `json:"data"`
	// Owner is USER, USER:GROUP or :GROUP, each a name or a number. It is empty for root.
	Owner string `json:"owner,omitempty"`
	// Template says that Data is a Go template, which [Content.Expand] fills in.
	Template bool `json:"template,omitempty"`
}

// Secret is an age file that the unit gets as a systemd credential.
type Secret struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	// Ciphertext is in age's binary form, also when the source is armored.
	Ciphertext []byte `json:"ciphertext"`
}

// OnChange is what a running copy does when its version changes. Empty means Restart.
type OnChange string

// The values of OnChange=.
const (
	Restart   OnChange = "restart"
	Reload    OnChange = "reload"
	LeaveAsIs OnChange = "none"
)

// Health says when a copy counts as well. Defaults are applied.
type Health struct {
	// Check is empty, an http://, https:// or tcp:// address, or a shell command. [Health.Address] completes an address.
	Check string `json:"check,omitempty"`
	// After is how long it must stay well, and Deadline how long that may take once it has started.
	After    time.Duration `json:"after"`
	Deadline time.Duration `json:"deadline"`
}

// File is a file of a copy. Path is relative to systemd's unit directory.
type File struct {
	Path string `json:"path"`
	Data []byte `json:"data"`
}
