package manifest

import (
	"strings"
	"testing"
)

const callsPage = "-- units/web.service --\n[Unit]\nOnFailure=page.service\nRUN\n"

func TestWhatMakesAHandler(t *testing.T) {
	page := func(options string) string { return "-- units/page.service --\nRUN\n[X-Steward]\n" + options + "\n" }
	onDemand := Use{Handler: true, OnDemand: true}
	for name, c := range map[string]struct {
		tree string
		want Use
	}{
		"named by no unit":             {page(""), Use{}},
		"named":                        {callsPage + page(""), onDemand},
		"named by OnSuccess=":          {strings.Replace(callsPage, "OnFailure", "OnSuccess", 1) + page(""), onDemand},
		"named in a drop-in for all":   {"-- units/service.d/a.conf --\n[Unit]\nOnFailure=page.service\n-- units/web.service --\nRUN\n" + page(""), onDemand},
		"named by a unit that is off":  {callsPage + "[X-Steward]\nState=inactive\n" + page(""), onDemand},
		"named by no replicas":         {strings.Replace(callsPage, "web", "web@", 1) + "[X-Steward]\nReplicas=0\n" + page(""), onDemand},
		"only loaded":                  {callsPage + page("State=loaded"), onDemand},
		"global":                       {callsPage + page("Global=true"), Use{Handler: true}},
		"with a role":                  {callsPage + page("Role=ops"), Use{Handler: true}},
		"launched on purpose":          {callsPage + page("State=launched"), Use{}},
		"required too":                 {callsPage + "[Unit]\nRequires=page.service\n" + page(""), Use{}},
		"followed":                     {callsPage + "[X-Steward]\nMachineOf=page.service\n" + page(""), Use{}},
		"with a timer":                 {callsPage + "-- units/page.timer --\n[Timer]\nOnCalendar=daily\n" + page(""), Use{}},
		"naming the unit that does so": {callsPage + page("[Unit]\nOnFailure=web.service"), Use{}},
	} {
		u := mustLoad(t, files(c.tree)).Unit("page.service")
		if u.Use != c.want || u.Use.Handler && u.Launched() {
			t.Errorf("%s: its use is %+v, not %+v, and it is launched: %v", name, u.Use, c.want, u.Launched())
		}
	}
}

func TestLinksChangeNoHashAndNoFailover(t *testing.T) {
	const named = `
-- units/page.service --
RUN
-- units/team.slice --
[Slice]
TasksMax=9
-- units/db.service --
RUN
StateDirectory=db
`
	const naming = `
-- units/web.service --
[Unit]
OnFailure=page.service
Requires=db.service
RUN
Slice=team.slice
`
	together := mustLoad(t, files(named+naming))
	for _, tree := range []string{named, naming} {
		alone := mustLoad(t, files(tree))
		for _, u := range alone.Units {
			linked := together.Unit(u.Name)
			if alone.Render(u, Machine{}).Hash != together.Render(linked, Machine{}).Hash {
				t.Errorf("%s has another hash beside the others", u.Name)
			}
			if !linked.Use.OnDemand && linked.Failover != u.Failover {
				t.Errorf("%s has Failover=%s beside the others, and %s alone", u.Name, linked.Failover, u.Failover)
			}
		}
	}
}

func TestAHandlersTemplateInADropInForAllComesToAnEnd(t *testing.T) {
	repo := mustLoad(t, files("-- units/service.d/a.conf --\n[Unit]\nOnFailure=alert@%N.service\n-- units/web.service --\nRUN\n-- units/alert@.service --\nRUN\n"))
	if len(repo.Units) != 2 || repo.Unit("alert@web.service") == nil {
		t.Errorf("the repository has\n%s", describe(repo, nil))
	}
}

// The template had no instances once, so a commit with its fault may have been accepted.
func TestAFaultInAHandlersTemplateLeavesTheRepositoryReadable(t *testing.T) {
	repo := mustLoad(t, files("-- units/web.service --\n[Unit]\nOnFailure=alert@%n.service\nRUN\n-- units/alert@.service --\n[Service]\nUser=app\n"))
	objections := repo.Objections(nil)
	if len(objections) != 1 || objections[0].Path != "units/alert@.service" || len(repo.Objections(repo.Excuses())) > 0 {
		t.Errorf("the objections are %v", objections)
	}
}

func TestASocketBringsTheHandlersOfItsConnections(t *testing.T) {
	repo := mustLoad(t, files(`
-- units/echo.socket --
[Socket]
ListenStream=7
Accept=yes
-- units/echo@.service --
[Unit]
OnFailure=page.service alert@%p.service
RUN
-- units/page.service --
RUN
-- units/alert@.service --
RUN
`))
	if got := strings.Join(repo.Unit("echo.socket").Brings, " "); got != "alert@echo.service page.service" {
		t.Errorf("the socket brings %q", got)
	}
}
