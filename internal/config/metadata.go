package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"steward/manifest"
)

// HostMetadata is the host layer of a machine's metadata.
type HostMetadata struct {
	Layer manifest.Layer
	// Sources names, for each key, the flag, variable or file that wins.
	Sources map[string]string
	// Shadowed has what the weaker ones say, strongest first.
	Shadowed map[string][]manifest.Source
	// Problems are the faults of files whose last good values stay in force.
	Problems []string
}

// metadataSource is the metadata that one flag, variable or file gives.
type metadataSource struct {
	name  string
	layer manifest.Layer
}

func (c *Config) loadMetadata(sources []given) error {
	for _, source := range slices.Backward(sources) {
		layer, err := parseMetadata(source.values)
		if err != nil {
			return fmt.Errorf("%s: %w", source.source, err)
		}
		c.metadata = append(c.metadata, metadataSource{source.source, layer})
	}
	return nil
}

// parseMetadata reads k=v,k=v. A machine can have several roles: role=web,role=cache or role=web,cache.
func parseMetadata(lists []string) (manifest.Layer, error) {
	layer, last := manifest.Layer{}, ""
	for pair := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		key, value, paired := strings.Cut(pair, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		switch {
		case !paired && key == "":
			continue
		case !paired && last == "role":
			key, value = last, key
		case !paired:
			return nil, fmt.Errorf("%q has no value; write metadata as k=v,k=v", key)
		case key == "roles":
			key = "role"
		}
		if earlier, twice := layer[key]; twice && key == "role" {
			value = manifest.NormalizeRoles(*earlier + "," + value)
		} else if twice && *earlier != value {
			return nil, fmt.Errorf("%q is given both %q and %q; only role can have several values", key, *earlier, value)
		}
		if err := manifest.CheckMetadata(key, value); err != nil {
			return nil, err
		}
		layer[key], last = &value, key
	}
	return layer, nil
}

// merge lets later sources win, key by key.
func merge(sources []metadataSource) HostMetadata {
	host := HostMetadata{Layer: manifest.Layer{}, Sources: map[string]string{}, Shadowed: map[string][]manifest.Source{}}
	for _, source := range slices.Backward(sources) {
		for key, value := range source.layer {
			if _, won := host.Layer[key]; !won {
				host.Layer[key], host.Sources[key] = value, source.name
				continue
			}
			shadowed := manifest.Source{Hidden: value == nil, Layer: "host", File: source.name}
			if value != nil {
				shadowed.Value = *value
			}
			host.Shadowed[key] = append(host.Shadowed[key], shadowed)
		}
	}
	return host
}

// Settings lists the metadata as settings named metadata.KEY.
func (h HostMetadata) Settings() []Setting {
	var settings []Setting
	for _, key := range slices.Sorted(maps.Keys(h.Layer)) {
		setting := Setting{Name: "metadata." + key, Value: "(unset)", Source: h.Sources[key]}
		if value := h.Layer[key]; value != nil {
			setting.Value = *value
		}
		for _, weaker := range h.Shadowed[key] {
			setting.Shadows = append(setting.Shadows, weaker.File)
		}
		settings = append(settings, setting)
	}
	return settings
}
