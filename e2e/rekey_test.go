package e2e

import (
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	"steward/internal/record"
	"steward/internal/view"
)

// An operator lists the machines' keys, sets a secret, and later adds a machine.
func TestRekeyRestartsNothingAndRunsNoJob(t *testing.T) {
	w := newWorld(t, files{"steward.yaml": ""})
	hosts := w.cluster("a", "b").Hosts
	a := hosts[0]
	const hostKey = "/etc/ssh/ssh_host_ed25519_key"
	for _, h := range hosts {
		h.Must("sh", "-c", `mkdir -p /etc/ssh && rm -f "$0" && ssh-keygen -q -t ed25519 -N "" -f "$0"`, hostKey)
		public := strings.Fields(h.Must("cat", hostKey+".pub"))[1]
		w.Await(h.Name+" publishes its key", func() bool {
			keys, _ := a.Steward("machines", h.Name, "--keys")
			return strings.Contains(keys, public)
		})
	}
	operator, _ := age.GenerateX25519Identity() //nolint:staticcheck // a post-quantum key cannot share a list with SSH keys
	a.WriteFile("/root/operator.key", operator.String(), 0o600)

	const secret = "Secrets=secrets/token.age"
	job := func(command string, options ...string) string {
		return "[Service]\nType=oneshot\nRestart=no\nExecStart=/bin/sh -c 'echo ran >>/shared/%n; " + command + "'\n[X-Steward]\n" + secret + "\n" + strings.Join(options, "\n")
	}
	tree := files{
		"secrets/recipients.txt":     operator.Recipient().String() + "\n" + a.MustSteward("machines", "a", "--keys") + "\n",
		"units/app-db.service":       service(secret, "Port=5432", "MachineID=a", "HealthyAfter=1s", "HealthCheck=true"),
		"units/app-needs-db.service": "[Unit]\nRequires=app-db.service\n" + service("Port=81"),
		"units/app-canary@.service":  service(secret, "Replicas=2", "Promote=manual", "MachineID=a", "WaitFor=migrate.service"),
		// It cannot reload, so it would restart if an address were withdrawn even for a moment.
		"units/app-web.service": service("Discover=*db.service", "Files=files/db.tmpl:/etc/db"),
		"files/db.tmpl":         "{{len .Addresses}}",
		"units/migrate.service": job("true", "MachineMetadata=jobs=yes"),
		"units/setup.service":   job("true", "RunOnce=no", "MachineID=a"),
		"machines/a.yaml":       "metadata: {jobs: yes}",
	}
	dir := workTree(a, tree, nil)
	edit := func(script string) files {
		a.Must("sh", "-c", "cd "+dir+" && "+script)
		tree["secrets/token.age"], tree["secrets/recipients.txt"] = a.Must("cat", dir+"/secrets/token.age"), a.Must("cat", dir+"/secrets/recipients.txt")
		return tree
	}
	w.deploy(a, edit("printf one | stewardd secret set token"))
	w.Await("the web service has both addresses", func() bool {
		got, _ := w.host(w.where("app-web.service")).ReadFile("/etc/db")
		return got == "2"
	})
	w.converged(a, 2)
	ran := func(want string) {
		t.Helper()
		if got := w.history(a, "migrate.service") + "; " + w.history(a, "setup.service"); got != want {
			t.Fatalf("the jobs' runs are %q, want %q", got, want)
		}
	}

	firstMigration := tree["units/migrate.service"]
	tree["units/migrate.service"] = job("true 2", "MachineMetadata=jobs=yes")
	w.deploy(a, tree)

	const services = "app-*"
	before := w.runs(services)
	edit("stewardd machines b --keys >>secrets/recipients.txt && stewardd secret rekey -i /root/operator.key")
	w.contains(a.MustSteward("plan", dir, "--live"), "only if a secret's plaintext changed", "only encrypted again restarts and reloads nothing")
	w.deploy(a, tree)
	w.undisturbed(services, before)
	ran("ran, ran; ran")

	// The version stays what it was for a new process, and for the machine that could not read the first ciphertext.
	a.Must("systemctl", "restart", "stewardd")
	w.converged(a, 2)
	w.deploy(a, files{"machines/a.yaml": "", "machines/b.yaml": "metadata: {jobs: yes}"})
	w.awaitStatus(a, "the job is done on b", func(s view.Status) bool {
		return slices.ContainsFunc(s.Units, func(c view.Copy) bool {
			return c.Unit == "migrate.service" && c.Machine == "b" && c.State == record.Done
		})
	})
	w.undisturbed(services, before)
	ran("ran, ran; ran")

	// The version before has had its run too, although never with these ciphertexts.
	w.deploy(a, files{"units/migrate.service": firstMigration})
	ran("ran, ran; ran")

	rotation := w.repo.Push(files{"secrets/token.age": edit("printf two | stewardd secret set token")["secrets/token.age"]})
	w.contains(w.fails(a, "wait", rotation), "awaits promotion")
	a.MustSteward("promote", "app-canary")
	a.MustSteward("wait", rotation)
	ran("ran, ran, ran; ran, ran")
	if got := a.Must("sh", "-c", `nsenter -m -t "$(systemctl show -P MainPID app-db.service)" cat /run/credentials/app-db.service/token`); got != "two" {
		t.Fatalf("the unit has the secret %q", got)
	}
}

func TestFoldersOwnersRolesAndEnvironment(t *testing.T) {
	unit := func(owner string) string { return service("Global=true", "Files=files/site:/srv/site:0640"+owner) }
	w := newWorld(t, files{
		"units/x.service": unit(":nobody"), "envs/staging.yaml": "", "machines/a.yaml": "env: staging\nroles: [web]",
		"files/site/sub/old": "old", "files/site/index.tmpl": `{{.Env}} {{json .Roles}} {{hasRole "db"}}`,
	})
	a := w.lone("--env", "staging")
	holds := func(want string) {
		t.Helper()
		w.Await("the folder holds "+want, func() bool {
			got, _ := a.Run("sh", "-c", "cd /srv/site && find . -type f | sort | xargs stat -c '%n %a %u:%g' | xargs && cat index")
			return got == want
		})
	}
	holds("./index 640 65534:65534 ./sub/old 640 65534:65534\nstaging [\"web\"] false")
	a.Must("chown", "0:0", "/srv/site/index")
	holds("./index 640 65534:65534 ./sub/old 640 65534:65534\nstaging [\"web\"] false")

	before := w.runs("x.*")
	w.contains(w.fails(a, "wait", w.repo.Push(files{"units/x.service": unit("::late")})), "/srv/site/index cannot be given to the group late")
	w.undisturbed("x.*", before)
	a.Must("sh", "-c", "echo late:x:77: >>/etc/group")
	holds("./index 640 0:77 ./sub/old 640 0:77\nstaging [\"web\"] false")

	w.repo.Remove("files/site/sub/old")
	w.deploy(a, files{"units/x.service": unit("")})
	a.MustSteward("meta", "set", "a", "role=web,db")
	holds("./index 640 0:0\nstaging [\"db\",\"web\"] true")
}
