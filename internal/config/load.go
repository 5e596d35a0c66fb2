package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"steward/gitsync"
	"steward/manifest/diag"
)

// Setting is one setting's value and where it came from. It holds no secret.
type Setting struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Source string `json:"source"`
	// Shadows names the weaker sources that also give a value, strongest first.
	Shadows []string `json:"shadows,omitempty"`
}

const defaultSource = "default"

// sourcedValue is a value that one source gives a setting.
type sourcedValue struct {
	origin origin
	// source names the flag, the variable, or the file and its line.
	source string
	// at is set for a value in the settings file.
	at     diag.Position
	values []string
}

// origin is a kind of source. Every user of the host can read flags, so only those are safe to quote.
type origin int

const (
	fromFlag origin = iota
	fromVariable
	fromFile
)

// locate puts the source in front of an error in its value.
func (v sourcedValue) locate(err error) error {
	if v.origin == fromFile {
		return newFileError(v.at, err)
	}
	return fmt.Errorf("%s: %w", v.source, err)
}

func variableName(name string) string {
	return "STEWARD_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// Load fills in, from variables and then the settings file, the settings that flags has not been
// given. flags comes from Flags, and has been parsed. A fault in the file is a [*FileError].
func (c *Config) Load(flags *pflag.FlagSet, getenv func(string) string) error {
	fileIsRequired := flags.Changed("config")
	if path := getenv(variableName("config")); path != "" && !fileIsRequired {
		c.File = path
		fileIsRequired = true
	}
	file, err := readSettings(c.File)
	if err != nil && (fileIsRequired || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		var sources []sourcedValue
		if flag.Changed {
			sources = append(sources, sourcedValue{origin: fromFlag, source: "flag --" + flag.Name, values: flagValues(flag)})
		}
		if value := getenv(variableName(flag.Name)); value != "" {
			sources = append(sources, sourcedValue{origin: fromVariable, source: "variable " + variableName(flag.Name), values: []string{value}})
		}
		if flag.Name == "metadata" {
			errs = append(errs, c.loadMetadata(sources))
			return
		}
		if inFile, ok := file.values[flag.Name]; ok {
			sources = append(sources, inFile)
		}
		errs = append(errs, c.loadSetting(flag, sources))
	})
	return errors.Join(errs...)
}

func flagValues(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

// loadSetting gives one setting its strongest source's value.
func (c *Config) loadSetting(flag *pflag.Flag, sources []sourcedValue) error {
	setting := Setting{Name: flag.Name, Source: defaultSource}
	if len(sources) > 0 {
		setting.Source = sources[0].source
		if err := setFlag(flag, sources[0]); err != nil {
			return sources[0].locate(err)
		}
		for _, weaker := range sources[1:] {
			setting.Shadows = append(setting.Shadows, weaker.source)
		}
	}
	value := strings.Join(flagValues(flag), ",")
	if flag.Changed {
		if err := checkPublic(flag.Name, value); err != nil {
			return err
		}
	}
	setting.Value = shown(flag.Name, value)
	c.Settings = append(c.Settings, setting)
	return nil
}

// checkPublic says why a value may not be given as a flag.
func checkPublic(name, value string) error {
	switch {
	case slices.Contains(secretSettings, name), name == "notify-url" && looksSecret(value):
		return fmt.Errorf("flag --%s: every user of this host could read it; use --%[1]s-file or %s", name, variableName(name))
	case name == "repo" && hasHTTPCredential(value):
		return errors.New("flag --repo: every user of this host could read a credential in it; leave it out of the URL, and use --git-token-file and --git-username")
	}
	return nil
}

// shown is a setting's value without its secrets.
func shown(name, value string) string {
	switch {
	case isSecret(name) && value != "":
		return "(hidden)"
	case name == "repo", name == "forge-url":
		return gitsync.Redact(value)
	}
	return value
}

// longName matches a part of a URL that is as long as the keys which chats put in their hooks.
var longName = regexp.MustCompile(`[A-Za-z0-9_-]{20,}`)

// looksSecret reports whether a hook's URL has a password, a query, or a long name that is not made of words.
func looksSecret(address string) bool {
	isKey := func(name string) bool {
		return strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_-") != "" || !strings.ContainsAny(name, "_-")
	}
	return strings.ContainsAny(address, "@?") || slices.ContainsFunc(longName.FindAllString(address, -1), isKey)
}

func hasHTTPCredential(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.User != nil && strings.HasPrefix(u.Scheme, "http") && gitsync.Redact(address) != address
}

// setFlag gives a flag the value of a source. The items of a list are separated by commas or white space.
func setFlag(flag *pflag.Flag, from sourcedValue) error {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		joined := strings.Join(from.values, " ")
		return list.Replace(strings.Fields(strings.ReplaceAll(joined, ",", " ")))
	}
	if len(from.values) != 1 {
		return fmt.Errorf("%s takes one value, not a list", flag.Name)
	}
	value := strings.TrimSpace(from.values[0])
	if err := flag.Value.Set(value); err != nil {
		// Only durations can fail. The text is not shown, since it could be a misplaced secret.
		return fmt.Errorf("%s: the value is not a duration; %w", flag.Name, err)
	}
	return nil
}

// Misspelt returns a warning for each STEWARD_* variable that is close to a setting's but is not one.
func Misspelt(environ []string) []string {
	var warnings []string
	for _, entry := range environ {
		name, _, _ := strings.Cut(entry, "=")
		if meant := meantVariables(name); len(meant) > 0 {
			warnings = append(warnings, fmt.Sprintf("variable %s is no setting; did you mean %s?", name, strings.Join(meant, " or ")))
		}
	}
	return warnings
}

// LoadSocket is Load for a client, which needs only the socket. Its user may not be able to read the
// settings file, and a fault in that must not keep anybody from asking what is wrong.
func (c *Config) LoadSocket(flags *pflag.FlagSet, getenv func(string) string) {
	if flags.Changed("socket") {
		return
	}
	c.Socket = getenv(variableName("socket"))
	if c.Socket == "" {
		file, _ := readSettings(cmp.Or(getenv(variableName("config")), c.File))
		c.Socket = cmp.Or(strings.Join(file.values["socket"].values, ""), defaultSocket)
	}
}

// IsDefault reports whether nothing has given a setting a value.
func (c *Config) IsDefault(name string) bool {
	return slices.ContainsFunc(c.Settings, func(s Setting) bool { return s.Name == name && s.Source == defaultSource })
}
