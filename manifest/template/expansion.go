package template

import (
	"bytes"
	"cmp"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

import gotemplate "text/template"

// Address is where a healthy copy serves.
type Address struct {
	Unit    string `json:"unit"`
	Machine string `json:"machine"`
	IP      string `json:"ip"`
	Port    int    `json:"port,omitempty"`
}

// String gives ip:port, or the IP alone for a unit without Port=.
func (a Address) String() string {
	if a.Port == 0 {
		return a.IP
	}
	return net.JoinHostPort(a.IP, strconv.Itoa(a.Port))
}

// Surroundings is what a copy's templates can know besides the copy itself.
type Surroundings struct {
	Machine  string
	Metadata metadata.Metadata
	Port     int
	// Addresses has the healthy matches of each entry of Discover=.
	Addresses map[string][]Address
}

// scope is the dot of a template. Metadata is a plain map, so that no method can hide a key.
type scope struct {
	Machine, Unit, Instance string
	Port                    int
	Metadata                map[string]string
	Addresses               []Address
}

// wideScope is the dot of a template that reads the roles or the environment. Any other may write out its whole
// scope, and must go on giving the same file.
type wideScope struct {
	scope
	Roles []string
	Env   string
}

var scopeFields = []string{"Machine", "Unit", "Instance", "Port", "Metadata", "Addresses", "Roles", "Env"}

// Expansion fills in the templates of one copy, which share its limits.
type Expansion struct {
	scope      scope
	roles      []string
	env        string
	discovered map[string][]Address
	used       usage
}

// NewExpansion prepares for the copy with the given name, environment and entries of Discover=.
func NewExpansion(unit, env string, discover []string, s Surroundings) *Expansion {
	e := &Expansion{env: env, roles: append([]string{}, metadata.SplitRoles(s.Metadata[metadata.RoleKey])...), discovered: map[string][]Address{}}
	var all []Address
	for _, pattern := range discover {
		e.discovered[pattern] = sortedAddresses(slices.Clone(s.Addresses[pattern]))
		all = append(all, e.discovered[pattern]...)
	}
	e.scope = scope{
		Machine: s.Machine, Unit: unit, Instance: unitfile.ParseName(unit).Instance,
		Port: s.Port, Metadata: s.Metadata, Addresses: sortedAddresses(all),
	}
	return e
}

func sortedAddresses(list []Address) []Address {
	slices.SortFunc(list, func(a, b Address) int {
		return cmp.Or(strings.Compare(a.Unit, b.Unit), strings.Compare(a.Machine, b.Machine), strings.Compare(a.IP, b.IP), a.Port-b.Port)
	})
	return slices.Compact(list)
}

// Run fills in one template.
func (e *Expansion) Run(t *Template) ([]byte, *Error) {
	e.used.longest = 0
	t.parsed.Funcs(e.functions()).Funcs(gotemplate.FuncMap{checkpointName: e.used.checkpoint})
	out := output{used: &e.used}
	if err := e.execute(t, &out); err != nil {
		return nil, newError(t.path, err)
	}
	return out.text.Bytes(), nil
}

func (e *Expansion) execute(t *Template, out *output) error {
	if t.uses.Roles || t.uses.Env {
		return t.parsed.Execute(out, wideScope{e.scopeFor(t), e.roles, e.env})
	}
	return t.parsed.Execute(out, e.scopeFor(t))
}

// scopeFor keeps the versions of systemd and Podman from a template that does not name them. One that lists all the
// metadata would otherwise change its file, and restart its unit, when a machine begins to publish such a fact or is upgraded.
func (e *Expansion) scopeFor(t *Template) scope {
	s, use := e.scope, t.uses.Metadata
	for _, key := range []string{metadata.SystemdKey, metadata.PodmanKey} {
		// A value that is no number is one that people have set.
		if _, err := strconv.ParseFloat(s.Metadata[key], 64); err == nil && use.All && !slices.Contains(use.Keys, key) {
			s.Metadata = maps.Clone(s.Metadata)
			delete(s.Metadata, key)
		}
	}
	return s
}

// Used returns the steps that the runs so far have taken, and the bytes of text that they have made.
func (e *Expansion) Used() (steps, size int) {
	return e.used.steps, e.used.output + e.used.functionText
}

// output gathers what one template writes, within the limits.
type output struct {
	text bytes.Buffer
	used *usage
}

func (o *output) Write(text []byte) (int, error) {
	if o.text.Len()+len(text) > maxFileOutput {
		return 0, errFileOutput
	}
	o.used.output += len(text)
	if o.used.output > maxOutput {
		return 0, errOutput
	}
	return o.text.Write(text)
}
