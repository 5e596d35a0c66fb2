package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"steward/manifest/metadata"
)

// HostMetadata is the host layer of a machine's metadata.
type HostMetadata struct {
	Layer metadata.Layer
	// Sources names, for each key, the flag, variable or file that wins.
	Sources map[string]string
	// Shadowed has what the weaker ones say, strongest first.
	Shadowed map[string][]metadata.Source
	// Errors are the faults of files whose last good values stay in force.
	Errors []*FileError
}

// metadataSource is the metadata that one flag, variable or file gives.
type metadataSource struct {
	name  string
	layer metadata.Layer
}

func (c *Config) loadMetadata(sources []sourcedValue) error {
	for _, source := range slices.Backward(sources) {
		layer, err := parseMetadata(source)
		if err != nil {
			return source.locate(err)
		}
		c.metadata = append(c.metadata, metadataSource{source.source, layer})
	}
	return nil
}

// ParseMetadata reads the values of a flag in the form of --metadata.
func ParseMetadata(values []string) (metadata.Metadata, error) {
	layer, err := parseMetadata(sourcedValue{origin: fromFlag, values: values})
	parsed := metadata.Metadata{}
	for key, value := range layer {
		parsed[key] = *value
	}
	return parsed, err
}

// parseMetadata reads k=v,k=v. A machine can have several roles: role=web,role=cache or role=web,cache.
func parseMetadata(from sourcedValue) (metadata.Layer, error) {
	// Only a flag may be quoted in an error, because any other source may hold a misplaced secret.
	mayQuote := from.origin == fromFlag
	check := metadata.CheckConfidential
	if mayQuote {
		check = metadata.Check
	}
	layer := metadata.Layer{}
	lastKey := ""
	for i, pair := range strings.Split(strings.Join(from.values, ","), ",") {
		key, value, hasValue := strings.Cut(pair, "=")
		key = strings.TrimSpace(key)
		value = strings.TrimSpace(value)
		item := fmt.Sprintf("metadata item %d", i+1)
		if mayQuote {
			item = strconv.Quote(key)
		}
		switch {
		case !hasValue && key == "":
			continue
		case !hasValue && lastKey == metadata.RoleKey:
			value = key
			key = metadata.RoleKey
		case !hasValue:
			return nil, fmt.Errorf("%s has no value; write metadata as k=v,k=v", item)
		case key == "roles":
			key = metadata.RoleKey
		}
		earlier, isRepeated := layer[key]
		switch {
		case isRepeated && key == metadata.RoleKey:
			value = metadata.NormalizeRoles(*earlier + "," + value)
		case isRepeated && *earlier != value:
			return nil, fmt.Errorf("%s has another value already; only role can have several", item)
		}
		if err := check(key, value); err != nil {
			return nil, err
		}
		layer[key] = &value
		lastKey = key
	}
	return layer, nil
}

// merge lets later sources win, key by key.
func merge(sources []metadataSource) HostMetadata {
	host := HostMetadata{Layer: metadata.Layer{}, Sources: map[string]string{}, Shadowed: map[string][]metadata.Source{}}
	for _, source := range slices.Backward(sources) {
		for key, value := range source.layer {
			if _, isShadowed := host.Layer[key]; isShadowed {
				host.Shadowed[key] = append(host.Shadowed[key], metadata.NewSource(value, metadata.HostLayer, source.name))
				continue
			}
			host.Layer[key] = value
			host.Sources[key] = source.name
		}
	}
	return host
}

// dropNeedlessNulls leaves out the keys without a value that hide nothing. Such a key has no effect, and may be a
// token that is followed by a colon, which the whole cluster could then read.
func (h HostMetadata) dropNeedlessNulls() {
	hasValue := func(weaker metadata.Source) bool { return !weaker.Hidden }
	for key, value := range h.Layer {
		if value == nil && !metadata.IsFact(key) && !slices.ContainsFunc(h.Shadowed[key], hasValue) {
			delete(h.Layer, key)
			delete(h.Sources, key)
			delete(h.Shadowed, key)
		}
	}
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
