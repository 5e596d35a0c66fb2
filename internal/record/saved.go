package record

import "steward/manifest"

// Saved is what a host keeps on disk, so that it can run its units with neither etcd nor Git.
type Saved struct {
	// Name and ID are those of the machine that the assignment was for.
	Name string `json:"name"`
	ID   string `json:"id"`
	// Hardware is the machine's [Machine.Hardware] when the store last confirmed the assignment.
	Hardware string `json:"hardware,omitempty"`
	// Lone says that the assignment came from a lone machine's own store, whose epochs mean nothing to another.
	Lone bool `json:"lone,omitempty"`
	// Commit is the last that the machine saw accepted.
	Commit     string     `json:"commit"`
	Assignment Assignment `json:"assignment"`
	// Contents is keyed by hash.
	Contents map[string]*manifest.Content `json:"contents"`
	// Last has, for each granted unit, the hash of the latest content that the machine could get.
	Last map[string]string `json:"last"`
	// Started is as in [Report].
	Started []string `json:"started,omitempty"`
	// Jobs is what the machine knows of the jobs and timers that it has, or has had.
	Jobs Jobs `json:"jobs,omitempty"`
}

// Exists reports whether the machine has ever been given an assignment.
func (s Saved) Exists() bool { return s.Name != "" }
