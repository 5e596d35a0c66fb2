package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"steward/testenv"
)

// seenStatus is part of what `stewardd status --format json` prints in the release. Later builds
// must print these fields too.
type seenStatus struct {
	Commit, Announced, Leader, Stale string

	Refusal struct {
		Held     bool
		Problems []string
	}
	Pause    seenPause
	Rollouts []seenRollout
	Machines []seenMachine
	Units    []struct {
		Unit, Machine, Hash, State string
		Settled                    bool
	}
}

type seenPause struct {
	By, Reason   string
	Since, Until time.Time
}

type seenRollout struct {
	Units          []string
	Updated, Total int
	Failure        seenFailure
}

type seenFailure struct {
	Unit, Machine, Commit, Reason string
	RolledBack                    bool
}

type seenMachine struct {
	Name      string
	Alive     bool
	Metadata  map[string]string
	Problems  []string
	Overrides []struct {
		Key     string
		Expires time.Time
	}
}

func (s seenStatus) rollout(unit string) seenRollout {
	for _, r := range s.Rollouts {
		if slices.Contains(r.Units, unit) {
			return r
		}
	}
	return seenRollout{}
}

func (s seenStatus) machine(name string) seenMachine {
	for _, m := range s.Machines {
		if m.Name == name {
			return m
		}
	}
	return seenMachine{}
}

// expiry is when a machine's runtime value lapses.
func (s seenStatus) expiry(machine, key string) time.Time {
	for _, override := range s.machine(machine).Overrides {
		if override.Key == key {
			return override.Expires
		}
	}
	return time.Time{}
}

func (s seenStatus) allAlive(hosts int) error {
	if s.Stale != "" || s.Leader == "" || len(s.Machines) != hosts {
		return fmt.Errorf("%d machines are known, the leader is %q, and the staleness %q", len(s.Machines), s.Leader, s.Stale)
	}
	for _, m := range s.Machines {
		if !m.Alive || len(m.Problems) > 0 {
			return fmt.Errorf("a machine is not well: %+v", m)
		}
	}
	return nil
}

// atRest says which copy is still changing. Those of x-api and x-shaky are kept from settling.
func (s seenStatus) atRest() error {
	for _, c := range s.Units {
		keptBack := c.Unit == "x-api.service" || c.Unit == "x-shaky.service"
		if !c.Settled && (!keptBack || c.State != "running") {
			return fmt.Errorf("a copy has not settled: %+v", c)
		}
	}
	return nil
}

// remembered is what the cluster has stored, as it was first shown.
type remembered struct {
	accepted, announced string
	// fault is the file and line at which the announced commit is rejected, if it is.
	fault      string
	pause      seenPause
	quarantine seenFailure
	// expires is when c's value for load lapses.
	expires time.Time
}

// shownBy says what a status has lost.
func (r remembered) shownBy(s seenStatus) error {
	var lost []error
	require := func(holds bool, format string, args ...any) {
		if !holds {
			lost = append(lost, fmt.Errorf(format, args...))
		}
	}

	c := s.machine("c")
	_, hasArch := c.Metadata["arch"]
	require(c.Metadata["load"] == "low" && !hasArch && len(c.Overrides) == 2, "c's runtime metadata has changed: %+v", c)
	expires := s.expiry("c", "load")
	require(!expires.IsZero() && expires.Equal(r.expires), "the TTL ends at %v, want %v", expires, r.expires)
	for _, name := range []string{"d", "e"} {
		require(s.machine(name).Metadata["pair"] == "yes", "%s's runtime metadata has changed: %+v", name, s.machine(name))
	}

	samePause := s.Pause.By == r.pause.By && s.Pause.Since.Equal(r.pause.Since) && s.Pause.Until.Equal(r.pause.Until)
	require(samePause && s.Pause.Reason == pauseReason, "the pause is %+v, want %+v", s.Pause, r.pause)

	require(s.Commit == r.accepted, "the accepted commit is %q, want %q", s.Commit, r.accepted)
	require(s.Announced == r.announced, "the announced commit is %q, want %q", s.Announced, r.announced)
	if r.fault == "" {
		require(s.Refusal.Held, "the tip is not held: %+v", s.Refusal)
	} else {
		located := strings.Contains(strings.Join(s.Refusal.Problems, "\n"), r.fault)
		require(!s.Refusal.Held && located, "the tip is not rejected at %s: %+v", r.fault, s.Refusal)
	}

	failure := s.rollout("x-shaky.service").Failure
	require(failure == r.quarantine, "the quarantine is %+v, want %+v", failure, r.quarantine)
	api := s.rollout("x-api.service")
	require(api.Updated == 1 && api.Total == len(s.Machines) && api.Failure == seenFailure{}, "x-api's rollout is not at its second copy: %+v", api)

	return errors.Join(lost...)
}

// seen returns the status that a host's own binary prints.
func (u *upgrade) seen(h *testenv.Host) seenStatus {
	u.t.Helper()
	return decode[seenStatus](u.t, h.MustSteward("status", "--all", "--format", "json"))
}

func (u *upgrade) awaitSeen(h *testenv.Host, what string, check func(seenStatus) error) {
	u.t.Helper()
	u.Eventually(fmt.Sprintf("as %s sees it, %s", h.Name, what), func() error {
		out, err := h.Steward("status", "--all", "--format", "json")
		if err != nil {
			return err
		}
		var s seenStatus
		if err := json.Unmarshal([]byte(out), &s); err != nil {
			return err
		}
		return check(s)
	})
}

// intact waits until the cluster is at rest and every host shows all that was stored. It then
// requires that nothing has restarted but the copies that match a pattern, such as "x-db.service on *".
func (u *upgrade) intact(mayChange ...string) {
	u.t.Helper()
	for _, h := range u.Hosts() {
		u.awaitSeen(h, "the cluster is at rest and has lost nothing", func(s seenStatus) error {
			return errors.Join(s.allAlive(len(u.Hosts())), s.atRest(), u.want.shownBy(s))
		})
	}
	u.undisturbedBut(mayChange...)
}

// undisturbedBut requires that every copy has the process and the hash that it had at the last call,
// except those that match a pattern, and that no oneshot or failed version has run since.
func (u *upgrade) undisturbedBut(mayChange ...string) {
	u.t.Helper()
	now := u.copies()
	var changes []string
	for _, name := range slices.Sorted(maps.Keys(merged(u.before, now))) {
		if now[name] != u.before[name] && !matchesAny(mayChange, name) {
			changes = append(changes, fmt.Sprintf("%s was %+v, and is %+v", name, u.before[name], now[name]))
		}
	}
	if len(changes) > 0 {
		u.t.Fatalf("copies have changed:\n%s", strings.Join(changes, "\n"))
	}
	u.before = now

	if jobs := u.jobRuns(); jobs != u.jobs {
		u.t.Fatalf("a oneshot has run again:\nbefore %s\nafter  %s", u.jobs, jobs)
	}
	if starts := u.history(u.host("c"), "bad-starts"); starts != u.badStarts {
		u.t.Fatalf("a quarantined version has run again:\nbefore %s\nafter  %s", u.badStarts, starts)
	}
}

// copyIdentity tells whether a copy has been changed or restarted.
type copyIdentity struct {
	hash string
	// run is systemd's invocation ID and the PID, if the unit is active.
	run string
}

// copies identifies every copy and guard, by "UNIT on HOST".
func (u *upgrade) copies() map[string]copyIdentity {
	copies := map[string]copyIdentity{}
	for _, c := range u.seen(u.host("c")).Units {
		copies[c.Unit+" on "+c.Machine] = copyIdentity{hash: c.Hash}
	}
	for name, run := range merged(u.runs("x-*"), u.runs("steward-guard.service")) {
		copies[name] = copyIdentity{hash: copies[name].hash, run: run}
	}
	return copies
}

// fencedOn gives patterns for what stops on a host that loses etcd.
func fencedOn(host string) []string {
	return []string{"steward-guard.service on " + host, "x-lock@* on " + host, "x-db.service on " + host, "x-watch.service on " + host}
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // A malformed pattern excuses nothing.
		return matches
	})
}

func merged[V any](a, b map[string]V) map[string]V {
	both := map[string]V{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	return both
}

func (u *upgrade) jobRuns() string { return u.history(u.host("c"), "jobs") }

// version returns the version that a unit's process was given by [withVersion]; none if it has no process.
func (u *upgrade) version(h *testenv.Host, unit string) string {
	environment, _ := h.ReadFile(fmt.Sprintf("/proc/%d/environ", h.PID(unit)))
	for variable := range strings.SplitSeq(environment, "\x00") {
		if version, ok := strings.CutPrefix(variable, "VERSION="); ok {
			return version
		}
	}
	return ""
}

// awaitVersion waits until so many hosts run a version of a unit, and returns them.
func (u *upgrade) awaitVersion(unit, version string, count int) (hosts []*testenv.Host) {
	u.t.Helper()
	u.Await(fmt.Sprintf("%d hosts run version %s of %s", count, version, unit), func() bool {
		hosts = slices.DeleteFunc(u.Hosts(), func(h *testenv.Host) bool { return u.version(h, unit) != version })
		return len(hosts) == count
	})
	return hosts
}

// runsInstalledBuild requires that stewardd's process is of the build that the test means the host to have.
func (u *upgrade) runsInstalledBuild(h *testenv.Host) {
	u.t.Helper()
	printed := h.Must(fmt.Sprintf("/proc/%d/exe", h.PID(testenv.StewardUnit)), "version", "--format", "json")
	version := decode[struct{ Version string }](u.t, printed).Version
	if (version == release) != h.OnRelease() {
		u.t.Fatalf("%s runs stewardd %s", h.Name, version)
	}
}

// siteIsServed requires that x-site's process has its secret and its files.
func (u *upgrade) siteIsServed(h *testenv.Host) {
	u.t.Helper()
	root := fmt.Sprintf("/proc/%d/root", h.PID("x-site.service"))
	for file, want := range map[string]string{
		"/run/credentials/x-site.service/token": siteToken,
		"/etc/motd":                             "welcome to " + h.Name,
		"/etc/site/site.conf":                   "workers 4",
	} {
		if got := h.Must("cat", root+file); got != want {
			u.t.Fatalf("%s on %s holds %q, want %q", file, h.Name, got, want)
		}
	}
}
