package assets

import (
	"path"
	"strings"
	"unicode"

	"steward/manifest/diag"
	"steward/manifest/internal/tree"
)

const (
	maxPath     = 1024
	maxFileName = 255
)

// reserved lists the folders that no file may be shipped to, by what they are.
var reserved = []struct{ what, hint, folders string }{
	{"the kernel's", "write to it from the unit's commands", "/proc /sys /dev"},
	{"steward's own", "choose another folder", "/etc/steward /var/lib/steward /run/steward*"},
	{"a folder of systemd's units", "put units and drop-ins in units/", "/etc/systemd/system /etc/systemd/system.* /etc/systemd/user " +
		"/run/systemd /lib/systemd/system /usr/lib/systemd/system /usr/lib/systemd/user /usr/local/lib/systemd/system"},
}

// CheckDestination says why no file can be shipped to a path on a machine.
func CheckDestination(target string) error { return CheckDestinationOf("Files", target) }

// CheckDestinationOf says why an option cannot put anything at a path on a machine.
func CheckDestinationOf(option, target string) error {
	switch {
	case !path.IsAbs(target):
		return diag.Errorf("start it with /", "the destination %q in %s= is not an absolute path", target, option)
	case strings.HasSuffix(target, "/"):
		return diag.Errorf("add the file's name", "the destination %q in %s= is a folder", target, option)
	case path.Clean(target) != target:
		return diag.Errorf(diag.Suggestion(path.Clean(target)), `the destination %q in %s= holds "//", "." or ".."`, target, option)
	case len(target) > maxPath || strings.Count(target, "/") > tree.MaxDepth || len(path.Base(target)) > maxFileName:
		return diag.Errorf("shorten it", "the destination %q in %s= passes the limit of %d bytes, %d folders or %d bytes in a name", target, option, maxPath, tree.MaxDepth, maxFileName)
	case strings.ContainsFunc(target, unicode.IsControl):
		return diag.Errorf("", "the destination %q in %s= holds a control character", target, option)
	}
	real := target
	if strings.HasPrefix(target, "/var/run/") { // That is a symlink to /run.
		real = strings.TrimPrefix(target, "/var")
	}
	for _, r := range reserved {
		for folder := range strings.FieldsSeq(r.folders) {
			prefix, open := strings.CutSuffix(folder, "*")
			if rest, within := strings.CutPrefix(real, prefix); within && (open || rest == "" || rest[0] == '/') {
				return diag.Errorf(r.hint, "the destination %q in %s= is in %s, which is %s", target, option, folder, r.what)
			}
			if rest, above := strings.CutPrefix(prefix, real); above && rest[0] == '/' {
				return diag.Errorf("add the file's name", "the destination %q in %s= is a folder", target, option)
			}
		}
	}
	return nil
}

// vital has the files that stewardd cannot do without, at their usual paths. Each host also refuses its real ones.
var vital = map[string]string{
	"/usr/bin/stewardd":             "steward's own binary",
	"/bin/stewardd":                 "steward's own binary",
	"/usr/local/bin/stewardd":       "steward's own binary",
	"/etc/machine-id":               "what tells one machine from another",
	"/etc/ssh/ssh_host_ed25519_key": "the key that decrypts the machine's secrets",
}

// CheckNotVital says why a file at a valid destination would disable stewardd.
func CheckNotVital(target string) error {
	if what, is := vital[target]; is {
		return diag.Errorf("remove the entry, and manage that file on the host", "the destination %q in Files= is %s", target, what)
	}
	return nil
}
