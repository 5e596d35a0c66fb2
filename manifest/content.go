package manifest

import "time"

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
	// Settings come from presets and overlays, and go into the generated drop-in in this order.
	Settings []Setting `json:"settings,omitempty"`

	// Start is false for State=loaded and for a service that a trigger starts.
	Start bool `json:"start,omitempty"`
	// Triggered marks a service that a timer, socket or path starts.
	Triggered bool `json:"triggered,omitempty"`
	TakeOver  bool `json:"takeOver,omitempty"`
	// Fence is how long it may take to stop once its machine's guard has ended; 0 unless Failover=fenced.
	Fence time.Duration `json:"fence,omitempty"`
	// Globs are the [Unit] dependencies that stand for their matches on the same machine.
	Globs []Setting `json:"globs,omitempty"`
	// BoundTo lists the units that it both follows and binds to: it starts only while they are active.
	BoundTo []string `json:"boundTo,omitempty"`
	// Install lists WantedBy= and RequiredBy= towards other units of the repository, one unit each.
	Install []Setting `json:"install,omitempty"`
}

// File is a file of a copy. Path is relative to systemd's unit directory.
type File struct {
	Path string `json:"path"`
	Data []byte `json:"data"`
}

// Setting is one assignment in a unit file. No field holds a line break.
type Setting struct {
	Section string `json:"section"`
	Key     string `json:"key"`
	Value   string `json:"value"`
}
