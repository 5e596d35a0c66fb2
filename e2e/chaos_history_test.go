package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	simulated "steward/internal/sim/history"
)

// history is all that a chaos run has done and seen. The checkers judge nothing else.
type history struct {
	runs   []run
	rounds []round
	// bad holds the versions that only rejected commits have.
	bad map[string]bool
	// grants has, for each look at the store, the machines that each one-copy unit was granted to.
	grants []map[string][]string
	// store is a snapshot of etcd at the end.
	store string
}

// run is one life of a unit's process, as it recorded itself: first and last are signs of life.
type run struct {
	unit, host, version string
	token               int64
	first, last         time.Time
	ended               bool
}

func (r run) String() string {
	return fmt.Sprintf("%s on %s from %s to %s", r.unit, r.host, r.first.Format("15:04:05.00"), r.last.Format("15:04:05.00"))
}

// round is some faults that overlap, and the calm after them.
type round struct {
	faults []fault
	ended  time.Time
	// want and got map each unit to its version and hosts, such as "v3 a b"; "?" is any one host.
	want, got map[string]string
}

type fault struct {
	kind faultKind
	// hosts are those that it strikes, and unit is the one that a push changes.
	hosts      []string
	unit       string
	began, end time.Time
}

type faultKind string

const (
	powerCut   faultKind = "power cut"
	reboot     faultKind = "reboot"
	cutOff     faultKind = "cut off"
	partition  faultKind = "partition"
	oneWay     faultKind = "one-way partition"
	sigkill    faultKind = "SIGKILL"
	sigstop    faultKind = "SIGSTOP"
	restart    faultKind = "restart"
	etcdOutage faultKind = "etcd outage"
	gitOutage  faultKind = "Git outage"
	pushEdit   faultKind = "edit"
	pushPin    faultKind = "re-pin"
	pushPolicy faultKind = "new Failover="
	pushNoise  faultKind = "comment"
	pushBad    faultKind = "bad push"
)

// The chaos repository's units. Those named one-* must never run twice; the host has its own foreign.
const (
	foreignUnit    = "foreign.service"
	foreignVersion = "host"
	unitTextMarker = "EPOCHREALTIME"
)

var chaosServers = []string{"a", "b", "c"}

func isOneCopy(unit string) bool { return strings.HasPrefix(unit, "one-") }

// promises has a checker for each. It returns the violations.
var promises = map[string]func(history) []string{
	"1: etcd holds no unit text":       history.leaks,
	"2: there is one plan":             history.doubleGrants,
	"3: the cluster converges":         history.divergences,
	"4: a bad commit changes nothing":  history.badRuns,
	"5: nothing stops without a cause": history.causelessStops,
	"6: no one-copy unit runs twice":   history.overlaps,
	"7: foreign units are left alone":  history.trespasses,
}

func (h history) leaks() []string {
	if strings.Contains(h.store, unitTextMarker) {
		return []string{"the snapshot holds a unit's command"}
	}
	return nil
}

func (h history) doubleGrants() (violations []string) {
	for _, grants := range h.grants {
		for unit, machines := range grants {
			if len(machines) > 1 {
				violations = append(violations, fmt.Sprintf("%s was granted to %v at once", unit, machines))
			}
		}
	}
	return violations
}

func (h history) divergences() (violations []string) {
	for i, r := range h.rounds {
		if !r.converged() {
			violations = append(violations, fmt.Sprintf("round %d ended with %v, want %v", i+1, r.got, r.want))
		}
	}
	return violations
}

func (r round) converged() bool {
	return maps.EqualFunc(r.want, r.got, func(want, got string) bool {
		version, anywhere := strings.CutSuffix(want, "?")
		return want == got || anywhere && strings.HasPrefix(got, version) && len(strings.Fields(got)) == 2
	})
}

func (h history) badRuns() (violations []string) {
	for _, r := range h.runs {
		if h.bad[r.version] {
			violations = append(violations, fmt.Sprintf("%s is of the rejected version %s", r, r.version))
		}
	}
	return violations
}

// overlaps asks the simulator's checker. No disk fails here, so a token may not fall on one host either.
func (h history) overlaps() []string {
	var runs []simulated.Run
	tokens := map[string]int64{}
	sorted := slices.SortedFunc(slices.Values(h.runs), func(a, b run) int { return a.first.Compare(b.first) })
	for _, r := range sorted {
		if !isOneCopy(r.unit) {
			continue
		}
		if r.token < tokens[r.unit] {
			return []string{fmt.Sprintf("%s has token %d after %d", r, r.token, tokens[r.unit])}
		}
		tokens[r.unit] = r.token
		start := sorted[0].first
		runs = append(runs, simulated.Run{Unit: r.unit, Machine: r.host, Hash: r.version, OneCopy: true, Token: r.token, From: r.first.Sub(start), To: r.last.Sub(start), Ended: true})
	}
	if err := simulated.NeverTwice(runs); err != nil {
		return []string{err.Error()}
	}
	return nil
}

func (h history) trespasses() (violations []string) {
	for _, r := range h.runs {
		if r.unit == foreignUnit && (r.version != foreignVersion || r.ended && !h.explained(r)) {
			violations = append(violations, fmt.Sprintf("%s, version %s", r, r.version))
		}
	}
	return violations
}

func (h history) causelessStops() (violations []string) {
	for _, r := range h.runs {
		if r.ended && r.unit != foreignUnit && !h.explained(r) && !h.returned(r) {
			violations = append(violations, fmt.Sprintf("%s ended for no reason", r))
		}
	}
	return violations
}

// returned reports whether a replica's run ended because its successor had started on a host that was back
// from a fault, while it shared its own host with another replica.
func (h history) returned(r run) bool {
	isReplica := func(other run) bool { return strings.HasPrefix(other.unit, "web@") }
	return isReplica(r) && slices.ContainsFunc(h.runs, func(next run) bool {
		crowded := slices.ContainsFunc(h.runs, func(twin run) bool {
			return isReplica(twin) && twin.unit != r.unit && twin.host == r.host && twin.first.Before(next.first) && twin.last.After(next.first.Add(-beat))
		})
		overlapped := next.first.After(r.first) && next.first.Before(r.last.Add(beat))
		return next.unit == r.unit && next.host != r.host && overlapped && crowded && h.struck(next.host, next.first)
	})
}

// struck reports whether a host may have been lost before some time: by a fault of its own, or of the servers.
func (h history) struck(host string, before time.Time) bool {
	return slices.ContainsFunc(h.rounds, func(r round) bool {
		return slices.ContainsFunc(r.faults, func(f fault) bool {
			return f.began.Before(before) && (slices.Contains(f.hosts, host) || f.kind == etcdOutage)
		})
	})
}

const (
	// beat is the time between a unit's signs of life, with room for a busy machine.
	beat = time.Second
	// blip is an absence too short to cost a lease or a guard.
	blip = 3 * time.Second
)

// explained reports whether a fault of the round in which a run ended can be why it did.
func (h history) explained(r run) bool {
	i := slices.IndexFunc(h.rounds, func(round round) bool { return round.ended.After(r.last) })
	if i < 0 {
		return false
	}
	faults := slices.DeleteFunc(slices.Clone(h.rounds[i].faults), func(f fault) bool { return f.began.After(r.last.Add(beat)) })
	moves := strings.HasPrefix(r.unit, "web@") || isOneCopy(r.unit) && r.unit != "one-manual.service"
	var absent time.Duration
	servers := map[string]bool{}
	for _, f := range faults {
		here := slices.Contains(f.hosts, r.host)
		if here && (f.kind == powerCut || f.kind == reboot) || f.unit != "" && strings.HasPrefix(r.unit, f.unit) {
			return true
		}
		if here {
			absent += f.end.Sub(f.began)
		}
		for _, host := range f.hosts {
			if slices.Contains(chaosServers, host) {
				servers[host] = true
			}
		}
	}
	// With two servers struck, etcd may have had no quorum, or one that this host could not reach.
	return moves && (absent > blip || len(servers) > 1)
}
