package config

import (
	"slices"
	"strings"

	"steward/manifest/diag"
)

// maxSuggestions is how many settings are worth naming for one unknown key.
const maxSuggestions = 3

// otherNames has what people and other programs call some settings.
var otherNames = map[string][]string{
	"repo":           {"repository", "url", "git", "remote", "source"},
	"branch":         {"ref", "revision"},
	"path":           {"folder", "directory", "subdir"},
	"env":            {"environment"},
	"poll":           {"interval", "refresh"},
	"name":           {"hostname", "host", "machine", "node"},
	"metadata":       {"labels", "tags", "role", "roles", "ip", "address", "advertise"},
	"servers":        {"peers", "members", "nodes", "join"},
	"key-file":       {"key", "cluster-key"},
	"etcd-endpoints": {"etcd", "etcd-servers", "etcd-url"},
	"etcd-prefix":    {"etcd-key-prefix", "namespace"},
	"listen":         {"port", "bind"},
	"forge":          {"github", "gitlab", "gitea", "forgejo"},
	"notify-url":     {"slack", "slack-url", "slack-webhook", "webhook-url", "notifications"},
	"state-dir":      {"data-dir"},
}

// Resembling returns the settings that an unknown name may stand for, though it is no misspelling of them: those
// that go by that name elsewhere, have all its words, or have no word that it lacks.
func Resembling(unknown string) []string {
	words := strings.FieldsFunc(strings.ToLower(unknown), func(r rune) bool { return r < 'a' || r > 'z' })
	if len(words) == 0 {
		return nil
	}
	isWithin := func(some, all []string) bool {
		return !slices.ContainsFunc(some, func(word string) bool { return !slices.Contains(all, word) })
	}
	isPartOfUnknown := func(name string) bool { return isWithin(strings.Split(name, "-"), words) }
	for _, resembles := range []func(setting string) bool{
		func(setting string) bool { return slices.Contains(otherNames[setting], strings.Join(words, "-")) },
		func(setting string) bool { return isWithin(words, strings.Split(setting, "-")) },
		isPartOfUnknown,
		func(setting string) bool { return slices.ContainsFunc(otherNames[setting], isPartOfUnknown) },
	} {
		var found []string
		for _, setting := range settingNames() {
			// A secret is named by its file, which can be given in any place.
			if resembles(setting) && !slices.Contains(secretSettings, setting) {
				found = append(found, setting)
			}
		}
		if len(found) > 0 {
			return found[:min(len(found), maxSuggestions)]
		}
	}
	return nil
}

// meantVariables returns the variables that one which is no setting may stand for.
func meantVariables(name string) []string {
	known := []string{variableName("config")}
	for _, setting := range settingNames() {
		known = append(known, variableName(setting))
	}
	rest, isOurs := strings.CutPrefix(name, "STEWARD_")
	isFromMetadataEnv := rest == "MACHINE" || strings.HasPrefix(rest, "META_")
	if !isOurs || isFromMetadataEnv || slices.Contains(known, name) {
		return nil
	}
	if meant := diag.Suggest(name, known); meant != "" {
		return []string{meant}
	}
	meant := Resembling(rest)
	for i, setting := range meant {
		meant[i] = variableName(setting)
	}
	return meant
}
