package install

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"steward/manifest"
	"steward/manifest/unitfile"
)

// Drop-ins apply in the order of their names, and the generated one must have the last word.
const dropInName = manifest.GeneratedDropIn + ".conf"

// ShutdownBarrier is the unit that every copy comes before, so that a shutdown stops none until it has stopped.
const ShutdownBarrier = "steward-shutdown.service"

// word matches the name of a section or a key.
var word = regexp.MustCompile(`^\w[\w.-]*$`)

func dropInPath(name string) string { return name + ".d/" + dropInName }

// Check refuses content that has any file but the named unit, its drop-ins and, for a socket,
// its service template with drop-ins.
func Check(name string, c *manifest.Content) error {
	if c.Name != name {
		return fmt.Errorf("the content is that of %q", c.Name)
	}
	units := map[string]bool{name: true}
	if n := unitfile.ParseName(name); n.Kind == unitfile.Socket {
		units[n.ConnectionTemplate()] = true
	}
	sizes := map[string]int{}
	for _, f := range c.Files {
		unit, dropIn, nested := strings.Cut(f.Path, ".d/")
		_, twice := sizes[f.Path]
		switch {
		case !units[unit] || nested && (!strings.HasSuffix(dropIn, ".conf") || strings.ContainsAny(dropIn, "/\x00")):
			return fmt.Errorf("file %q is neither the unit nor one of its drop-ins", f.Path)
		case dropIn >= dropInName:
			return fmt.Errorf("drop-in %q must sort before %q: rename it", f.Path, dropInName)
		case twice:
			return fmt.Errorf("file %q is listed twice", f.Path)
		}
		sizes[f.Path] = len(f.Data)
	}
	if sizes[name] == 0 && c.Quadlet == nil {
		return fmt.Errorf("the unit file %q is missing or empty", name)
	}
	for _, secret := range c.Secrets {
		switch {
		case !credentialName.MatchString(secret.Name):
			return fmt.Errorf("%q is not a valid name for a credential: rename %s", secret.Name, secret.Source)
		case unitfile.KindOf(name) != unitfile.Service && connectionTemplate(c) == "":
			return fmt.Errorf("only a service can read %s: move Secrets= to the service", secret.Source)
		}
	}
	return nil
}

// connectionTemplate returns the service template that comes with an Accept=yes socket, or "".
func connectionTemplate(c *manifest.Content) string {
	for _, f := range c.Files {
		if !strings.Contains(f.Path, "/") && unitfile.ParseName(f.Path).IsTemplate() {
			return f.Path
		}
	}
	return ""
}

// Generate returns a copy's drop-ins. extra comes last, and also goes to the connections of an Accept=yes socket.
func Generate(c *manifest.Content, settings, extra []unitfile.Setting) (g Generated, err error) {
	if connectionTemplate(c) != "" {
		bar := c.Name
		if unitfile.ParseName(c.Name).Templated {
			bar = connectionTemplate(c) // Instances share the template, so none of them may bar it.
		}
		g.ConnectionDropIn, err = dropIn(bar, extra)
		if err != nil {
			return g, err
		}
	}
	g.DropIn, err = dropIn(c.Name, slices.Concat(settings, credentials(c), ticketSettings(c), extra))
	return g, err
}

// dropIn returns the settings in order, then the line that [Store.Bar] works through.
func dropIn(name string, settings []unitfile.Setting) (string, error) {
	var b strings.Builder
	b.WriteString("# Written by steward, which undoes edits.\n[Unit]\n")
	section := "Unit"
	for _, s := range settings {
		if err := checkSetting(s); err != nil {
			return "", err
		}
		if s.Section != section {
			section = s.Section
			b.WriteString("\n[" + section + "]\n")
		}
		b.WriteString(s.Key + "=" + s.Value + "\n")
	}
	if section != "Unit" {
		b.WriteString("\n[Unit]\n")
	}
	b.WriteString("Before=" + ShutdownBarrier + "\n")
	// These come last so that no setting can undo them: steward must be able to stop a unit for good.
	b.WriteString("RefuseManualStop=no\nAssertPathExists=!" + barDir + "/" + name + "\n")
	return b.String(), nil
}

func checkSetting(s unitfile.Setting) error {
	value := strings.TrimRight(s.Value, " \t")
	backslashes := len(value) - len(strings.TrimRight(value, `\`))
	switch {
	case !word.MatchString(s.Section) || !word.MatchString(s.Key):
		return fmt.Errorf("%q is not a valid setting name", s.Section+"."+s.Key)
	case strings.ContainsAny(value, "\n\r\x00"):
		return fmt.Errorf("the value of %s.%s holds a line break", s.Section, s.Key)
	case backslashes%2 == 1:
		return fmt.Errorf("the value of %s.%s ends in a backslash, which would join it to the next line", s.Section, s.Key)
	}
	return nil
}
