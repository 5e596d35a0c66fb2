package metadata

import (
	"slices"

	"steward/manifest/internal/strs"
)

// Layer is one source's metadata. A nil value hides what a lower layer set.
type Layer map[string]*string

// The names of the five layers, from the weakest to the strongest.
const (
	FactsLayer   = "facts"
	HostLayer    = "host"
	RoleLayer    = "role"
	MachineLayer = "machine"
	RuntimeLayer = "runtime"
)

// Source is what one layer says of a key.
type Source struct {
	Value  string `json:"value"`
	Hidden bool   `json:"hidden,omitempty"`
	Layer  string `json:"layer"`
	// File names the overlay, or the host's flag, variable or file.
	File string `json:"file,omitempty"`
}

// NewSource describes a value of a [Layer].
func NewSource(value *string, layer, file string) Source {
	if value == nil {
		return Source{Hidden: true, Layer: layer, File: file}
	}
	return Source{Value: *value, Layer: layer, File: file}
}

// Origin says where a key's value comes from.
type Origin struct {
	Key string `json:"key"`
	Source
	// Shadows lists what lower layers say of the key, strongest first.
	Shadows []Source `json:"shadows,omitempty"`
}

// Stack visits all that a machine's layers say, from the weakest layer to the strongest.
type Stack func(visit func(key string, from Source))

// Merge returns the strongest value of each key that is not hidden.
func (s Stack) Merge() Metadata {
	merged := Metadata{}
	s(func(key string, from Source) {
		if from.Hidden {
			delete(merged, key)
		} else {
			merged[key] = from.Value
		}
	})
	return merged
}

// Trace explains each key, hidden ones included. The result is sorted by key.
func (s Stack) Trace() []Origin {
	sources := map[string][]Source{}
	s(func(key string, from Source) { sources[key] = slices.Insert(sources[key], 0, from) })
	var origins []Origin
	for _, key := range strs.SortedKeys(sources) {
		origin := Origin{Key: key, Source: sources[key][0]}
		origin.Shadows = append(origin.Shadows, sources[key][1:]...)
		origins = append(origins, origin)
	}
	return origins
}
