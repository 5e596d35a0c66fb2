package manifest

import (
	"slices"
	"testing"
)

func TestPathsTieAUnitToTheirMounts(t *testing.T) {
	const mount = "-- units/var-lib-app.mount --\n[Mount]\nWhat=/dev/sdb\nWhere=/var/lib/app\n"
	for _, c := range []struct {
		unit, text string
		isTied     bool
	}{
		{"a.service", "[Unit]\nRequiresMountsFor=/srv \"/var/lib/app/my files\"\nRUN", true},
		{"a.service", "RUN\nWorkingDirectory=/var/lib/app", true},
		{"a.service", "RUN\nRootImage=/var/lib/app/root.raw", true},
		{"a.service", "RUN\nStateDirectory=other app/db:link", true},
		{"app.service", "RUN\nStateDirectory=%N", true},
		{"a.socket", "[Socket]\nListenStream=/var/lib/app/socket", true},
		{"a.path", "[Path]\nPathChanged=/var/lib/app/inbox", true},
		{"opt.mount", "[Mount]\nWhat=/var/lib/app/opt\nWhere=/opt\nOptions=bind", true},
		{"var-lib-app-logs.mount", "[Mount]\nWhat=tmpfs\nWhere=/var/lib/app/logs", true},

		{"a.service", "RUN\nWorkingDirectory=-/var/lib/app", false},
		{"a.service", "RUN\nStateDirectory=app\nStateDirectory=\nCacheDirectory=app", false},
		{"a.service", "RUN\nStateDirectory=application", false},
		{"opt.mount", "[Mount]\nWhat=//var/lib/app\nWhere=/opt\nType=cifs", false},
	} {
		repo := mustLoad(t, files(mount+"-- units/"+c.unit+" --\n"+c.text+"\n"))
		u := repo.Unit(c.unit)
		restarts := slices.Contains(repo.Render(u, Machine{}).Traits.RestartsWith, "var-lib-app.mount")
		if isTied := len(u.Ties) > 0; isTied != c.isTied || restarts != c.isTied {
			t.Errorf("%q: it has the ties %v, and restarts with the mount: %v", c.text, u.Ties, restarts)
		}
	}
}
