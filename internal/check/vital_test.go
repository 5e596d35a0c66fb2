package check_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"steward/internal/check"
)

func TestVitalDestinationsAreErrors(t *testing.T) {
	for _, path := range []string{"/usr/bin/stewardd", "/usr/local/bin/stewardd", "/etc/machine-id", "/etc/ssh/ssh_host_ed25519_key"} {
		errs := check.Tree(fstest.MapFS{
			"files/a":         {Data: []byte("a")},
			"units/a.service": {Data: []byte("[Service]\nExecStart=/bin/true\n[X-Steward]\nFiles=files/a:" + path + "\n")},
		}, "").Problems.Errors()
		if len(errs) != 1 || errs[0].Line != 4 || !strings.Contains(errs[0].Message, path) {
			t.Errorf("%s: got %v", path, errs)
		}
	}
}
