package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"steward/internal/record"
	"steward/internal/view"
	"steward/manifest"
	"steward/testenv"
)

func add(machine, key, value string) string {
	return fmt.Sprintf(`{"op":"add","path":"/%s/metadata/%s","value":%s}`, machine, key, value)
}

func (w *world) patch(h *testenv.Host, code int, operations ...string) string {
	w.t.Helper()
	return w.expect(h, code, "PATCH", "/fleet/v1/machines", "["+strings.Join(operations, ",")+"]")
}

func (w *world) machine(h *testenv.Host, name string) view.MachineDetail {
	w.t.Helper()
	return decode[view.MachineDetail](w.t, w.expect(h, http.StatusOK, "GET", "/v1/machines/"+name, ""))
}

func (w *world) awaitValue(h *testenv.Host, key, want string) {
	w.t.Helper()
	w.Await(fmt.Sprintf("%s has %s=%s", h.Name, key, want), func() bool { return w.machine(h, "self").Metadata[key] == want })
}

func TestPatchedRoleMovesUnitsAndSurvives(t *testing.T) {
	w := newWorld(t, files{"units/web.service": service("Global=true", "Role=web")})
	etcd := w.Etcd()
	hosts := w.external(etcd, "a", "b")
	a, b := hosts[0], hosts[1]

	c := w.Boot("c") // it has not joined yet
	w.patch(a, http.StatusNoContent, add(b.MachineID, "role", `{"value":"web"}`), add(c.MachineID, "role", `"web"`), add(c.MachineID[:8], "early", `"yes"`))
	w.awaitOn("web.service", "b")
	w.contains(a.MustSteward("status"), "RUNTIME OVERRIDE", "role=web")

	b.Reboot()
	c.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", etcd.URL)
	w.awaitOn("web.service", "b c")

	w.awaitValue(c, "early", "yes")
	a.MustSteward("meta", "set", "a", "roles=db", "roles=cache")
	w.awaitValue(a, "role", "cache,db")
	a.MustSteward("meta", "reset", "c")
	w.awaitOn("web.service", "b")
}

func TestFiveLayers(t *testing.T) {
	w := newWorld(t, files{
		"units/x.service": service(),
		"roles/web.yaml":  "metadata: {by-role: role, by-machine: role, arch: role}\n",
		"machines/a.yaml": "roles: web\nmetadata: {by-machine: machine, arch: machine, deleted: null}\n",
	})
	a := w.lone("--metadata", "os=host,by-role=host,by-machine=host,arch=host,deleted=host")
	before := w.runs("x.*")
	const tricky = `a "b" $HOME \ 'c' ` + "`id` %n # ;"
	a.MustSteward("meta", "set", "self", "arch=runtime", "empty=", "tricky="+tricky)
	a.MustSteward("meta", "unset", "a", "cpus")

	m := w.machine(a, "a")
	for key, want := range map[string]string{"hostname": "a", "os": "host", "by-role": "role", "by-machine": "machine", "arch": "runtime", "empty": ""} {
		if got, ok := m.Metadata[key]; !ok || got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	for _, key := range []string{"deleted", "cpus"} {
		if got, ok := m.Metadata[key]; ok {
			t.Errorf("%s is %q, want it hidden", key, got)
		}
	}
	arch := regexp.MustCompile(`arch +runtime +runtime .*machine \(machines/a.yaml\), role \(roles/web.yaml\), host \(flag --metadata\), \w+ \(facts\)`)
	if text := a.MustSteward("machines", "a"); !arch.MatchString(text) {
		t.Errorf("machines does not show what arch shadows:\n%s", text)
	}

	const bySystemd = `systemd-run -qP -p EnvironmentFile=/run/steward/metadata.env printenv STEWARD_META_TRICKY`
	for _, read := range []string{`. /run/steward/metadata.env; printf %s "$STEWARD_META_TRICKY"`, bySystemd} {
		w.Await("metadata.env gives the value whole to: "+read, func() bool { out, _ := a.Run("sh", "-c", read); return out == tricky })
	}

	a.MustSteward("meta", "reset", "a", "arch", "cpus")
	if m := w.machine(a, "a").Metadata; m["arch"] != "machine" || m["cpus"] == "" || m["tricky"] != tricky {
		t.Errorf("after a reset of two keys: %v", m)
	}
	w.converged(a, 1)
	w.undisturbed("x.*", before)
}

func TestBusyMachineAndTTL(t *testing.T) {
	w := newWorld(t, files{
		"units/strict.service": service("MachineMetadata=health=idle"),
		"units/lax@.service":   service("Replicas=1", "PlacementMetadata=health=idle"),
	})
	etcd := w.Etcd()
	hosts := w.external(etcd, "a", "b")
	a, b := hosts[0], hosts[1]
	a.MustSteward("meta", "set", "self", "health=idle")
	w.awaitOn("strict.service", "a")
	w.awaitOn("lax@1.service", "a")
	before := w.runs("lax@*")

	w.patch(a, http.StatusNoContent, add("a", "health", `"busy"`), add("b", "health", `"idle"`))
	w.awaitOn("strict.service", "b")
	w.undisturbed("lax@*", before)
	a.PowerOff()
	w.awaitOn("lax@1.service", "b")

	b.MustSteward("meta", "set", "self", "health=idle", "--ttl", "2s")
	w.awaitOn("strict.service", "")
	if slices.Contains(etcd.Keys(), "/steward/override/b") {
		t.Fatal("the lapsed value is still in etcd")
	}
}

func TestExampleAdvertisesLowLoad(t *testing.T) {
	w := newWorld(t, nil)
	w.repo.PushDir("../examples/load")
	w.repo.Push(files{"machines/a.yaml": "units: {advertise-load.service: {Service: {Environment: [MAX_LOAD=100000]}}}\n"})
	a := w.lone()
	w.awaitOn("batch@1.service", "a")
	if overrides := w.machine(a, "a").Overrides; len(overrides) != 1 || overrides[0].Value != "low" || overrides[0].Expires.IsZero() {
		t.Fatalf("the overrides are %+v", overrides)
	}
}

func TestHostFilesApplyWithoutARestart(t *testing.T) {
	w := newWorld(t, files{"units/x.service": service("MachineMetadata=disk=ssd"), "units/y.service": service("MachineMetadata=rack=2")})
	a := w.Boot("a")
	const settings, dropIn = "/etc/steward/stewardd.yaml", "/etc/steward/metadata.d/cloud.yaml"
	a.WriteFile(settings, "poll: 9s\nmetadata: {zone: file, disk: ssd, rack: 1}\n", 0o644)
	a.WriteFile("/etc/systemd/system/stewardd.service.d/env.conf", "[Service]\nEnvironment=STEWARD_METADATA=zone=env STEWARD_POLL=7s\n", 0o644)
	a.StartSteward("--repo", w.repo.URL)
	w.joined(a)
	before, daemon := w.runs("x.*"), a.PID(testenv.StewardUnit)

	for _, want := range []string{`metadata.zone +env +variable STEWARD_METADATA +` + settings, `poll +7s +variable STEWARD_POLL +` + settings + ":1"} {
		if text := a.MustSteward("config"); !regexp.MustCompile(want).MatchString(text) {
			t.Fatalf("no line matches %q in:\n%s", want, text)
		}
	}
	w.contains(a.MustSteward("machines", "a"), "variable STEWARD_METADATA", "file ("+settings+")")
	w.awaitLog(a, `msg="setting is shadowed" setting=metadata.zone`)

	a.WriteFile(settings, "metadata: {zone: edited, disk: ssd, rack: 2}\n", 0o644)
	w.awaitOn("y.service", "a")
	a.WriteFile(dropIn, "spot: yes\ndisk: ssd\n", 0o644) // the folder is new too
	w.awaitValue(a, "spot", "yes")
	a.WriteFile(settings, "", 0o644)
	w.awaitOn("y.service", "")

	// A link's target is in no watched folder, so only SIGHUP can bring its edit.
	a.WriteFile("/var/elsewhere.yaml", "linked: one\n", 0o644)
	a.Must("ln", "-s", "/var/elsewhere.yaml", "/etc/steward/metadata.d/link.yaml")
	w.awaitValue(a, "linked", "one")
	a.WriteFile("/var/elsewhere.yaml", "linked: two\n", 0o644)
	a.Signal(testenv.StewardUnit, syscall.SIGHUP)
	w.awaitValue(a, "linked", "two")

	a.WriteFile(dropIn, "disk: [ssd\n", 0o644)
	w.awaitStatus(a, "the broken file is reported", func(s view.Status) bool { return strings.Contains(fmt.Sprint(s.Machines[0].Problems), dropIn) })
	if a.PID(testenv.StewardUnit) != daemon {
		t.Fatal("stewardd has restarted")
	}
	a.RestartSteward()
	w.converged(a, 1)
	w.undisturbed("x.*", before)
}

func TestPatchesAreAtomic(t *testing.T) {
	w := newWorld(t, files{"units/x.service": service()})
	hosts := w.external(w.Etcd(), "a", "b")
	a := hosts[0]

	w.contains(w.patch(a, http.StatusBadRequest, add("a", "good", `"1"`), `{"op":"copy","path":"/a/metadata/k"}`), `"code":400`, "operation 2")
	var many []string
	for i := range 101 {
		many = append(many, add(fmt.Sprint("m", i), "good", `"1"`))
	}
	w.patch(a, http.StatusRequestEntityTooLarge, append([]string{add("a", "good", `"1"`)}, many...)...)
	w.patch(a, http.StatusRequestEntityTooLarge, add("a", "good", `"1"`), add("a", "big", `"`+strings.Repeat("x", 1<<20)+`"`))
	if overrides := w.machine(a, "a").Overrides; len(overrides) != 0 {
		t.Fatalf("a refused patch left %+v", overrides)
	}
	w.patch(a, http.StatusNoContent, many[:100]...)

	var writers sync.WaitGroup
	for i := range 16 {
		writers.Go(func() {
			if code, answer, err := request(hosts[i%2], "PATCH", "/fleet/v1/machines", "["+add("a", fmt.Sprint("k", i), `"v"`)+"]"); code != http.StatusNoContent {
				t.Errorf("got %d %s (%v)", code, answer, err)
			}
		})
	}
	writers.Wait()
	if n := len(w.machine(a, "a").Overrides); n != 16 {
		t.Fatalf("%d of 16 concurrent updates remain", n)
	}
}

func TestFleetReadRoutes(t *testing.T) {
	w := newWorld(t, files{"units/web@.service": service("Replicas=1"), "units/agent.service": service("Global=yes"), "units/off.service": service("State=inactive")})
	a := w.lone("--metadata", "zone=a")
	get := func(path string) string { return w.expect(a, http.StatusOK, "GET", "/fleet/v1"+path, "") }

	w.contains(get("/machines?alt=json"), `{"machines":[{"id":"`+a.MachineID+`","primaryIP":"`+a.IP+`"`, `"zone":"a"`)
	w.contains(get("/units/web%401.service"), `{"section":"Service","name":"ExecStart","value":"/bin/sleep infinity"}`,
		`"desiredState":"launched","currentState":"launched","machineID":"`+a.MachineID+`"`)
	w.contains(get("/units"), `{"section":"X-Fleet","name":"Global","value":"true"}],"desiredState":"launched"}`, `"desiredState":"inactive","currentState":"inactive"}`)
	state := regexp.MustCompile(`^{"name":"agent.service","hash":"[0-9a-f]{40}","machineID":"` + a.MachineID +
		`","systemdLoadState":"loaded","systemdActiveState":"active","systemdSubState":"running"}\n$`)
	if got := get("/state/agent.service"); !state.MatchString(got) {
		t.Fatalf("the state is %s", got)
	}
	for query, want := range map[string]int{"": 2, "?unitName=web@1.service": 1, "?machineID=" + a.MachineID: 2, "?machineID=none": 0} {
		if got := decode[map[string][]view.FleetState](t, get("/state"+query))["states"]; len(got) != want {
			t.Errorf("/state%s gives %v, want %d", query, got, want)
		}
	}
	w.contains(w.expect(a, http.StatusNotFound, "GET", "/fleet/v1/units/none.service", ""), `{"error":{"code":404`)
	w.contains(w.expect(a, http.StatusNotFound, "GET", "/fleet/v2", ""), `{"error":{"code":404`)
	w.contains(w.expect(a, http.StatusMethodNotAllowed, "PUT", "/fleet/v1/units/x.service", "{}"), "through Git")
	w.contains(a.MustSteward("__complete", "why", ""), "web@1.service")
	w.contains(a.MustSteward("__complete", "meta", "set", ""), "a\n")
}

func TestSocketIsForRootAndOneGroup(t *testing.T) {
	w := newWorld(t, files{"units/x.service": service()})
	a := w.lone("--socket-group", "adm")
	as := func(group string) error {
		_, err := a.Run("setpriv", "--reuid=nobody", "--regid="+group, "--clear-groups", "stewardd", "status")
		return err
	}
	if err := as("adm"); err != nil {
		t.Fatal(err)
	}
	w.contains(fmt.Sprint(as("nogroup")), "you may not use")
}

func TestWithoutEtcdWritesFailAndStatusIsStale(t *testing.T) {
	w := newWorld(t, files{"units/x.service": service("Global=true")})
	etcd := w.Etcd()
	a := w.external(etcd, "a")[0]
	etcd.Stop()
	w.contains(w.patch(a, http.StatusServiceUnavailable, add("a", "k", `"v"`)), "etcd is unavailable")
	s := w.status(a)
	if s.Stale == "" || s.Converged || len(s.Units) != 1 || s.Units[0].Active != "active" || s.Machines[0].State != manifest.Active {
		t.Fatalf("status is %+v", s)
	}
	w.contains(a.MustSteward("status"), "stale", "x.service")
}

func TestMachinesAndUnitsLeaveNothingBehind(t *testing.T) {
	w := newWorld(t, files{"units/agent.service": service("Global=true"), "units/db.service": service("Role=db", "Failover=manual")})
	etcd := w.Etcd()
	flags := []string{"--repo", w.repo.URL, "--etcd-endpoints", etcd.URL, "--forget-after", "1s"}
	a := w.Boot("a")
	a.StartSteward(flags...)
	w.joined(a)
	// Events are meant to stay.
	lasting := func() []string {
		return slices.DeleteFunc(etcd.Keys(), func(key string) bool { return strings.Contains(key, record.Aside) })
	}
	keys := lasting()

	spot, pet := w.Boot("spot"), w.Boot("pet")
	spot.StartSteward(flags...)
	pet.StartSteward(append(flags, "--metadata", "role=db")...)
	w.converged(a, 3)
	w.deploy(a, files{"units/many@.service": service("Replicas=1000", "State=loaded")})
	w.contains(w.fails(a, "forget", "pet"), "alive")

	spot.PowerOff()
	w.awaitStatus(a, "spot is forgotten", func(s view.Status) bool { return len(s.Machines) == 2 })
	a.MustSteward("wait", w.repo.Remove("units/many@.service"))
	pet.Shutdown()
	w.awaitLost(a, "pet")
	w.contains(a.MustSteward("forget", "pet"), "db.service")
	w.contains(w.fails(a, "forget", "pet"), `there is no machine "pet"`)

	s := w.awaitStatus(a, "only db.service is amiss", func(s view.Status) bool { return s.Verdict == view.NotAllPlaced && len(s.Machines) == 1 })
	if len(s.Units) != 1 || !slices.Equal(lasting(), keys) {
		t.Fatalf("left behind: %+v\nkeys %v, were %v", s.Units, lasting(), keys)
	}
}
