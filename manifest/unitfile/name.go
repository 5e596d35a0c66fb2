package unitfile

import (
	"path"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
)

// MaxNameLength leaves room in a file name for ".d", since every unit gets a folder of drop-ins.
const MaxNameLength = 255 - len(".d")

// namePunctuation is what a unit's name may have besides letters and digits.
const namePunctuation = `:_.-\@`

// Name is a unit's name in its parts: prefix@instance.kind.
type Name struct {
	Prefix, Instance string
	Kind             Kind
	// Templated is set if the name has an @, so that it is a template or an instance of one.
	Templated bool
}

// ParseName splits any text into the parts of a name. [CheckName] tells whether it is a valid one.
func ParseName(name string) Name {
	n := Name{Kind: KindOf(name)}
	n.Prefix, n.Instance, n.Templated = strings.Cut(strings.TrimSuffix(name, string(n.Kind)), "@")
	return n
}

// String returns the text that the name was parsed from.
func (n Name) String() string {
	if n.Templated {
		return n.WithInstance(n.Instance)
	}
	return n.Prefix + string(n.Kind)
}

// WithInstance returns the name of an instance: web@1.service for web@.service, web@2.service or web.service.
func (n Name) WithInstance(instance string) string { return n.Prefix + "@" + instance + string(n.Kind) }

// IsTemplate reports whether the name is one such as web@.service.
func (n Name) IsTemplate() bool { return n.Templated && n.Instance == "" }

// Template returns web@.service for that name and for its instances, and "" for a name without an @.
func (n Name) Template() string {
	if !n.Templated {
		return ""
	}
	return n.WithInstance("")
}

// ConnectionTemplate returns the service template that a socket of this name starts if it has Accept=yes.
func (n Name) ConnectionTemplate() string { return n.Prefix + "@" + string(Service) }

// DropInOwners lists the folders, without ".d", whose drop-ins apply to the unit. The most specific is first.
func (n Name) DropInOwners() []string {
	owners := []string{n.String()}
	if n.Templated {
		owners = append(owners, n.Template())
	}
	for i := len(n.Prefix) - 1; i > 0; i-- {
		if n.Prefix[i] == '-' {
			owners = append(owners, n.Prefix[:i+1]+string(n.Kind))
		}
	}
	return append(owners, strings.TrimPrefix(string(n.Kind), "."))
}

// TemplateOf returns web@.service for web@1.service, and any name without an @ as it is.
func TemplateOf(name string) string {
	if n := ParseName(name); n.Templated {
		return n.Template()
	}
	return name
}

// HasNameCharacters reports whether text has only characters that a unit's name may have.
func HasNameCharacters(text string) bool { return strs.MadeOf(text, namePunctuation) }

// CheckName says why a unit or template of a repository cannot have this name.
// It does not ask for a known kind, since the reader of a folder passes over other files.
func CheckName(name string) error {
	if err := checkSyntax(name); err != nil {
		return err
	}
	if name == "stewardd.service" || strings.HasPrefix(name, "steward-") && KindOf(name) == Service {
		return diag.Errorf("rename it; stewardd.service and steward-*.service are reserved", "unit name %q is steward's own", name)
	}
	return nil
}

// CheckInstallable says why no unit can be installed and started under this name.
// Unlike [CheckName], it refuses templates and allows steward's own units.
func CheckInstallable(name string) error {
	n := ParseName(name)
	if checkSyntax(name) != nil || !n.Kind.Known() || n.IsTemplate() || name[0] == '.' {
		return diag.Errorf("", "%q is not a valid unit name", name)
	}
	return nil
}

func checkSyntax(name string) error {
	n := ParseName(name)
	switch {
	case len(name) > MaxNameLength:
		return diag.Errorf("shorten it", "unit name %q has %d characters; the limit is %d", name, len(name), MaxNameLength)
	case n.Prefix == "" || !HasNameCharacters(name):
		return diag.Errorf(`use letters, digits and any of ":_.-\", and @ before an instance`, "invalid unit name %q", name)
	case n.Kind == Device:
		return diag.Errorf("remove it, and describe the device in a udev rule", "steward cannot start or stop the device unit %q", name)
	}
	return nil
}

// IsGlob reports whether a unit name holds a wildcard.
func IsGlob(name string) bool { return strings.ContainsAny(name, "*?[") }

// Match reports whether name is pattern or matches it as a glob. A backslash is no escape,
// since unit names such as mnt-a\x2db.mount hold it.
func Match(pattern, name string) bool {
	if !IsGlob(pattern) {
		return pattern == name
	}
	ok, _ := path.Match(strings.ReplaceAll(pattern, `\`, `\\`), name)
	return ok
}

// CheckPattern says why text is neither a unit's name nor a glob of names.
func CheckPattern(text string) error {
	_, err := path.Match(strings.ReplaceAll(text, `\`, `\\`), "")
	if err != nil || text == "" || len(text) > MaxNameLength || !strs.MadeOf(text, namePunctuation+"*?[]^") {
		return diag.Errorf("write names or globs such as web@*.service, separated by spaces", "invalid unit name or glob %q", text)
	}
	return nil
}
