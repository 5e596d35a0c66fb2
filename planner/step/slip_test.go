package step_test

import (
	"strings"
	"testing"
)

func TestAdmitHoldsWhatStopsAUnitAsASideEffect(t *testing.T) {
	const timer, socket = "[Timer]\nOnCalendar=daily\n", "[Socket]\nListenStream=80\n"
	running := edits{
		{"steward.yaml", "presets:", "  - units: api@.service", "    set: {X-Steward: {Replicas: 2}}"},
		{"web@.service", "Replicas=2"}, {"announce@.service", "MachineOf=web@%i.service"}, {"api@.service"},
		{"shard@.service"}, {"shard@eu.service"}, {"db.service", "MachineID=a"}, {"agent@.service", "Global=true"},
		{"job.service", "[Service]", "Type=oneshot"}, {"tool.service", "State=loaded"},
		{"one.service", "Global=true"}, {"part.service", "Global=true", "[Unit]", "PartOf=one.service"},
		{"store.service"}, {"shop.service", "[Unit]", "Requires=store.service"},
		{"setup.service", "[Service]", "Type=oneshot", "RemainAfterExit=yes"}, {"user.service", "[Unit]", "Requisite=setup.service"},
		{"calls.service", "[Unit]", "OnFailure=page.service"}, {"page.service"},
		{"files.service", "[Unit]", "RequiresMountsFor=/srv/files"},
	}
	for name, c := range map[string]struct {
		edits    edits
		deleted  string
		triggers map[string]string
		// want is part of the hold, or empty if there must be none.
		want string
	}{
		"a lost Replicas=":                   {edits: edits{{"web@.service"}}, want: "web@1.service, web@2.service (web@.service would have no instances"},
		"a lost Global=":                     {edits: edits{{"agent@.service"}}, want: "agent@.service would have no instances"},
		"a preset that misses":               {edits: edits{{"steward.yaml", "presets:", "  - units: apj@.service", "    set: {X-Steward: {Replicas: 2}}"}}, want: "api@1.service, api@2.service ("},
		"a timer":                            {triggers: map[string]string{"db.timer": timer}, want: "db.service (it would stay down until db.timer starts it"},
		"a path":                             {triggers: map[string]string{"web@.path": "[Path]\nPathChanged=/etc/web\n"}, want: "until web@1.path starts it"},
		"systemd's Conflicts=":               {edits: edits{{"api@.service", "MachineID=a", "Failover=immediate", "[Unit]", "Conflicts=db.service"}}, want: "conflicts with db.service (Conflicts= at units/api@.service:7)"},
		"a handler":                          {edits: edits{{"new.service", "[Unit]", "OnFailure=db.service"}}, want: "db.service (OnFailure= or OnSuccess= names it"},
		"what it is a part of":               {deleted: "one.service", want: "part.service (systemd would stop it along with one.service"},
		"a requirement that is only loaded":  {edits: edits{{"store.service", "State=loaded"}}, want: "shop.service (systemd would stop it along with store.service"},
		"a requirement that gets a socket":   {triggers: map[string]string{"store.socket": socket}, want: "shop.service (systemd would stop it along with store.service"},
		"a finished job that is only loaded": {edits: edits{{"setup.service", "State=loaded", "[Service]", "Type=oneshot", "RemainAfterExit=yes"}}, want: "user.service (systemd would stop it along with setup.service"},
		"a whole that is only loaded":        {edits: edits{{"one.service", "Global=true", "State=loaded"}}, want: "part.service (systemd would stop it along with one.service"},
		"a handler that loses its caller":    {deleted: "calls.service", want: "it would start page.service, which would be no handler"},
		"a misspelt handler":                 {edits: edits{{"calls.service", "[Unit]", "OnFailure=pgae.service"}}, want: "it would start page.service"},
		"a deleted mount":                    {deleted: "srv.mount", want: "files.service (it requires srv.mount"},

		"a part that is one no more":     {edits: edits{{"part.service", "Global=true"}}, deleted: "one.service"},
		"a new global that conflicts":    {edits: edits{{"new.service", "Global=true", "[Unit]", "Conflicts=db.service"}}},
		"a requirement that is dropped":  {edits: edits{{"store.service", "State=loaded"}, {"shop.service"}}},
		"both only loaded":               {edits: edits{{"store.service", "State=loaded"}, {"shop.service", "State=loaded", "[Unit]", "Requires=store.service"}}},
		"a mount that is not needed":     {edits: edits{{"files.service"}}, deleted: "srv.mount"},
		"a handler that is to run":       {edits: edits{{"page.service", "State=launched"}}, deleted: "calls.service"},
		"a handler that is only loaded":  {edits: edits{{"page.service", "State=loaded"}}, deleted: "calls.service"},
		"a deleted handler":              {edits: edits{{"calls.service"}}, deleted: "page.service"},
		"no replicas":                    {edits: edits{{"web@.service", "Replicas=0"}}},
		"a deleted template":             {deleted: "agent@.service"},
		"a deleted instance":             {deleted: "shard@eu.service"},
		"a template that is off":         {edits: edits{{"agent@.service", "State=inactive"}}},
		"a socket":                       {triggers: map[string]string{"db.socket": socket, "db.timer": timer}},
		"a timer for a job":              {triggers: map[string]string{"job.timer": timer, "tool.timer": timer}},
		"a service that becomes a job":   {edits: edits{{"db.service", "MachineID=a", "[Service]", "Type=oneshot"}}, triggers: map[string]string{"db.timer": timer}},
		"a conflict on another machine":  {edits: edits{{"new.service", "MachineID=b", "[Unit]", "Conflicts=db.service"}}},
		"a conflict that is not started": {edits: edits{{"new.service", "MachineID=a", "State=loaded", "[Unit]", "Conflicts=db.service"}}},
		"a conflict with what leaves":    {edits: edits{{"new.service", "MachineID=a", "[Unit]", "Conflicts=db.service"}}, deleted: "db.service"},
	} {
		t.Run(name, func(t *testing.T) {
			w := worldOf(t, "a", "b")
			w.write("units/srv.mount", "[Mount]\nWhat=tmpfs\nWhere=/srv\n")
			w.commit(running)
			w.settle()
			accepted := w.cluster.Repo
			delete(w.files, "units/"+c.deleted)
			for name, text := range c.triggers {
				w.write("units/"+name, text)
			}
			w.commit(append(c.edits, []string{"roles/any.yaml"}))
			got := w.holds(accepted)
			if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
				t.Errorf("the hold is %q, want %q", got, c.want)
			}
			w.settle()
			if got := w.holds(w.cluster.Repo); got != "" {
				t.Errorf("once that is approved, the next commit's hold is %q", got)
			}
		})
	}
}
