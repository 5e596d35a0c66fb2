package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"steward/gitsync"
	"steward/manifest"
)

// Setting is one setting's value and where it came from. It holds no secret.
type Setting struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Source string `json:"source"`
	// Shadows names the weaker sources that also give a value, strongest first.
	Shadows []string `json:"shadows,omitempty"`
}

const byDefault = "default"

// given is a value that one source gives a setting.
type given struct {
	source string
	values []string
}

func variable(name string) string {
	return "STEWARD_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// Load fills in, from variables and then the settings file, the settings that flags has not been
// given. flags comes from Flags, and has been parsed.
func (c *Config) Load(flags *pflag.FlagSet, getenv func(string) string) error {
	named := flags.Changed("config")
	if path := getenv(variable("config")); path != "" && !named {
		c.File, named = path, true
	}
	file, err := readSettings(c.File)
	if err != nil && (named || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		var sources []given
		if flag.Changed {
			sources = append(sources, given{"flag --" + flag.Name, values(flag)})
		}
		if value := getenv(variable(flag.Name)); value != "" {
			sources = append(sources, given{"variable " + variable(flag.Name), []string{value}})
		}
		if flag.Name == "metadata" {
			errs = append(errs, c.loadMetadata(sources))
			return
		}
		if set, ok := file.Values[flag.Name]; ok {
			sources = append(sources, given{fmt.Sprintf("%s:%d", c.File, set.Line), set.Values})
		}
		errs = append(errs, c.load(flag, sources))
	})
	return errors.Join(errs...)
}

func values(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

// load gives one setting its strongest source's value.
func (c *Config) load(flag *pflag.Flag, sources []given) error {
	setting := Setting{Name: flag.Name, Source: byDefault}
	if len(sources) > 0 {
		setting.Source = sources[0].source
		if err := set(flag, sources[0].values); err != nil {
			return fmt.Errorf("%s: %w", setting.Source, err)
		}
		for _, weaker := range sources[1:] {
			setting.Shadows = append(setting.Shadows, weaker.source)
		}
	}
	setting.Value = strings.Join(values(flag), ",")
	switch {
	case flag.Name == "repo":
		if u, err := url.Parse(setting.Value); flag.Changed && err == nil && u.User != nil && strings.HasPrefix(u.Scheme, "http") && gitsync.Redact(setting.Value) != setting.Value {
			return errors.New("flag --repo: every user of this host could read a credential in it; leave it out of the URL, and use --git-token-file and --git-username")
		}
		setting.Value = gitsync.Redact(setting.Value)
	case !slices.Contains(secrets, flag.Name):
	case flag.Changed:
		return fmt.Errorf("flag --%s: every user of this host could read it; use --%[1]s-file or %s", flag.Name, variable(flag.Name))
	case setting.Value != "":
		setting.Value = "(hidden)"
	}
	c.Settings = append(c.Settings, setting)
	return nil
}

func set(flag *pflag.Flag, values []string) error {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.Replace(strings.Fields(strings.ReplaceAll(strings.Join(values, " "), ",", " ")))
	}
	if len(values) != 1 {
		return fmt.Errorf("%s takes one value, not a list", flag.Name)
	}
	if flag.Value.Set(strings.TrimSpace(values[0])) != nil { // only durations can fail
		return fmt.Errorf("%s: %q is not a duration; write a number and a unit, as in 30s or 5m", flag.Name, values[0])
	}
	return nil
}

// names lists the keys that the settings file may have.
func names() []string {
	var known []string
	new(Config).Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "config" {
			known = append(known, flag.Name)
		}
	})
	return known
}

func readSettings(path string) (manifest.HostSettings, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return manifest.HostSettings{}, fmt.Errorf("cannot read the settings file: %w", err)
	}
	return parseSettings(path, data)
}

func parseSettings(path string, data []byte) (manifest.HostSettings, error) {
	settings, problems := manifest.ReadSettings(path, data, names())
	return settings, asError(problems)
}

func asError(problems manifest.Problems) error {
	if errs := problems.Errors(); len(errs) > 0 {
		return errors.New(errs.String())
	}
	return nil
}

// Misspelt returns a warning for each STEWARD_* variable that is close to a setting's but is none.
func Misspelt(environ []string) []string {
	known := []string{variable("config")}
	for _, name := range names() {
		known = append(known, variable(name))
	}
	var warnings []string
	for _, entry := range environ {
		name, _, _ := strings.Cut(entry, "=")
		if meant := manifest.Suggest(name, known); strings.HasPrefix(name, "STEWARD_") && meant != "" && meant != name {
			warnings = append(warnings, fmt.Sprintf("variable %s is no setting; did you mean %s?", name, meant))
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
	if c.Socket = getenv(variable("socket")); c.Socket == "" {
		file, _ := readSettings(cmp.Or(getenv(variable("config")), c.File))
		c.Socket = cmp.Or(strings.Join(file.Values["socket"].Values, ""), defaultSocket)
	}
}

// IsDefault reports whether nothing has given a setting a value.
func (c *Config) IsDefault(name string) bool {
	return slices.ContainsFunc(c.Settings, func(s Setting) bool { return s.Name == name && s.Source == byDefault })
}
