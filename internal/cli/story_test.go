package cli

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"steward/internal/cluster/txn"
	"steward/internal/commits"
	"steward/internal/events"
	"steward/internal/leader"
	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/transcript"
	"steward/manifest"
	"steward/manifest/metadata"
)

var storySource = record.Source{Repo: "git.example.com/infra"}

// story is a cluster that a transcript builds line by line. The real leader writes its records, and all
// of them pass through the codec, so they hold no more than etcd would. The commands run on the machine a.
//
//	machines NAME...            Machines join. The first of all leads.
//	machine NAME K=V...         A machine joins, or joins again, with metadata. "old" is one of the first
//	                            release, and "server" one that can lead.
//	host-error NAME PATH LINE   A machine reports an error in a file of its own.
//	lose|stop|shut-down NAME    A machine loses its lease: without a word, with stewardd, or with the host.
//	file PATH LINE | LINE...    A file of the work tree is written.
//	unit NAME OPTION | OPTION   A service is written, with lines for [X-Steward]. Other lines start with a "+".
//	remove PATH...              Files of the work tree are removed.
//	commit SUBJECT              The work tree is committed, and not pushed yet.
//	push SUBJECT                The work tree is committed, and the leader fetches it and writes what follows.
//	push-later SUBJECT          The same, for a commit that uses an option of a later release.
//	fetch-fails TEXT            The leader's fetch fails.
//	unfetched                   The last commit is not in this host's clone, and cannot be fetched.
//	report NAME UNIT STATE HEALTH [REASON]   A machine says this of the version that it is now assigned.
//	                            HEALTH is "-" if undecided, and REASON is JSON. Every other copy does well.
//	crashes NAME UNIT           The copy runs, and has crashed repeatedly at the version that it is now assigned.
//	act NAME...                 Machines act on their assignments and report, and the leader answers.
//	settle                      All live machines act until nothing changes.
//	count-runs                  From here on, machines report when each copy's run began, and its restarts.
//	crash NAME UNIT             The copy's run fails, and Restart= has begun the next before the machine reports.
//	after DURATION              Time passes.
//	restart UNIT                An operator asks for a restart.
//	promote FAMILY              An operator promotes a rollout.
//	meta NAME K=V               An operator sets a machine's runtime metadata, to this alone.
//	new-term                    The leader starts again, and remembers nothing.
//	pause REASON                An operator pauses the cluster.
//	damage|newer|delete KEY     A record is cut short, is of a later format, or is deleted.
//	restore, no-leader, no-etcd, alarm TEXT   The store is restored, has no leader, is away, or has an alarm.
type story struct {
	t     *testing.T
	now   time.Time
	state *record.State

	tree fstest.MapFS
	// history has the branch's commits, the oldest first.
	history   []*commits.Commit
	unfetched map[string]bool

	claim  txn.Claim
	memory leader.Memory
	fetch  leader.Fetch

	scripted map[assignedVersion]record.CopyReport
	alarm    record.Reason
	// runs is nil while machines count none.
	runs      map[record.CopyID]countedRuns
	chronicle chronicle
	outage    error
	// changed is set by every line.
	changed bool
}

type assignedVersion struct {
	record.CopyID
	hash, filling string
}

func newStory(t *testing.T) *story {
	now := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	s := &story{
		t: t, now: now, state: record.NewState(), tree: fstest.MapFS{}, unfetched: map[string]bool{},
		memory: leader.NewMemory(now.Add(-time.Hour)), scripted: map[assignedVersion]record.CopyReport{},
	}
	s.state.Store = 1
	return s
}

// apply carries out one line.
func (s *story) apply(line string) {
	s.changed = true
	verb, rest, _ := strings.Cut(line, " ")
	args := strings.Fields(rest)
	switch verb {
	case "machines":
		for _, name := range args {
			s.join(name, nil)
		}
	case "machine":
		s.join(args[0], args[1:])
	case "host-error":
		m := s.state.Machines[args[0]]
		m.Problems = []record.Reason{s.reason(fmt.Sprintf(`{"code":"invalid-host-file","at":{"path":%q,"line":%s}}`, args[1], args[2]))}
		s.put(record.MachineKind.Of(args[0]), codec.Machine(m))
	case "lose":
		s.depart(args[0], record.Unannounced)
	case "stop":
		s.depart(args[0], record.DaemonStopped)
	case "shut-down":
		s.depart(args[0], record.ShutDown)
	case "file":
		path, text, _ := strings.Cut(rest, " ")
		s.write(path, strings.Split(text, " | "))
	case "unit":
		name, text, _ := strings.Cut(rest, " ")
		s.write("units/"+name, serviceLines(strings.Split(text, " | ")))
	case "remove":
		for _, path := range args {
			delete(s.tree, path)
		}
	case "commit":
		s.commit(rest, nil)
	case "push":
		s.push(rest, nil)
	case "push-later":
		s.push(rest, record.Features{transcript.Future})
	case "fetch-fails":
		remote, cause, _ := strings.Cut(rest, ": ")
		s.fetch = leader.Fetch{Error: record.Reason{Code: record.FetchFailed, Value: remote, Detail: cause}, FailingSince: s.now}
		s.lead()
	case "unfetched":
		s.unfetched[s.history[len(s.history)-1].ID] = true
	case "report":
		s.script(args)
	case "crashes":
		s.scripted[s.assigned(args[0], args[1])] = record.CopyReport{State: record.Running, Crashes: record.RepeatedCrashes}
	case "count-runs":
		s.runs = map[record.CopyID]countedRuns{}
	case "crash":
		s.crash(record.CopyID{Machine: args[0], Unit: args[1]})
	case "act":
		s.act(args)
	case "settle":
		s.settle()
	case "after":
		length, err := time.ParseDuration(rest)
		s.must(err)
		s.now = s.now.Add(length)
		s.lead()
	case "restart":
		s.put(record.IntentKey, codec.Intent(record.Intent{Restarts: args}))
		s.lead()
	case "promote":
		s.put(record.IntentKey, codec.Intent(record.Intent{Promotions: args}))
		s.lead()
	case "meta":
		key, value, _ := strings.Cut(args[1], "=")
		values := map[string]record.OverrideValue{key: {Value: &value, Set: s.now}}
		s.put(record.OverrideKind.Of(args[0]), codec.Override(record.Override{Values: values, Touched: s.now}))
		s.lead()
	case "new-term":
		s.memory = leader.NewMemory(s.now)
		s.chronicle.witness = events.Witness{}
	case "pause":
		s.put(record.IntentKey, codec.Intent(record.Intent{Pause: &record.Pause{By: "root@a", Note: rest, Since: s.now}}))
	case "damage":
		s.put(record.ParseKey(rest), []byte(`{"format":1,"rec`))
	case "delete":
		s.store(codec.Entry{Key: record.ParseKey(rest), Deleted: true})
	case "newer":
		s.put(record.ParseKey(rest), []byte(`{"format":2,"record":{}}`))
	case "restore":
		s.state.Store++
		s.claim.Store++
		s.lead()
		s.now = s.now.Add(record.Lease) // The leader waits for the machines to notice.
		s.lead()
	case "no-leader":
		s.store(codec.Entry{Key: record.LeaderKey, Deleted: true})
	case "no-etcd":
		s.outage = errors.New("etcd is unavailable: connection refused")
	case "alarm":
		s.alarm = record.Reason{Code: record.StoreAlarm, Value: rest}
	default:
		s.t.Fatalf("unknown line %q", line)
	}
}

func (s *story) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *story) reason(text string) (reason record.Reason) {
	s.must(json.Unmarshal([]byte(text), &reason))
	return reason
}

func (s *story) store(entry codec.Entry) {
	s.state.Revision++
	entry.Revision = s.state.Revision
	codec.Apply(s.state, entry)
}

func (s *story) put(key record.Key, value []byte) { s.store(codec.Entry{Key: key, Value: value}) }

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (s *story) join(name string, settings []string) {
	m := record.Machine{
		ID: digest(name)[:32], Source: storySource, Version: "v0.3.0", Features: commits.Supported().With(transcript.Future),
		Facts: metadata.Metadata{"ip": fmt.Sprint("10.0.0.", name[0]-'a'+1)}, FenceDelay: 10 * time.Second,
		Settings: metadata.Layer{}, Sources: map[string]string{}, Server: name == "a",
	}
	for _, setting := range settings {
		switch key, value, _ := strings.Cut(setting, "="); key {
		case "old":
			m.Version, m.Features = "", nil
		case "server":
			m.Server = true
		default:
			m.Settings[key] = &value
			m.Sources[key] = "/etc/steward/stewardd.yaml"
		}
	}
	s.put(record.MachineKind.Of(name), codec.Machine(m))
	lease := int64(name[0])
	s.store(codec.Entry{Key: record.AliveKind.Of(name), Lease: lease})
	s.report(name)
	if s.state.LeaderLease == 0 {
		s.store(codec.Entry{Key: record.LeaderKey, Lease: lease})
		s.claim = txn.Claim{Name: name, Lease: lease, Store: s.state.Store}
	}
}

func (s *story) depart(name string, how record.Departure) {
	m := s.state.Machines[name]
	m.Departure = how
	s.put(record.MachineKind.Of(name), codec.Machine(m))
	if how == record.ShutDown {
		report := s.state.Reports[name]
		report.Copies = nil
		s.put(record.ReportKind.Of(name), codec.Report(report, nil))
	}
	s.store(codec.Entry{Key: record.AliveKind.Of(name), Deleted: true})
	s.lead()
}

func serviceLines(options []string) []string {
	service, steward := []string{"[Service]", "ExecStart=/usr/bin/app"}, []string{"[X-Steward]"}
	for _, option := range options {
		if line, is := strings.CutPrefix(option, "+"); is {
			service = append(service, line)
		} else {
			steward = append(steward, option)
		}
	}
	return append(service, steward...)
}

func (s *story) write(path string, lines []string) {
	s.tree[path] = &fstest.MapFile{Data: []byte(strings.Join(lines, "\n") + "\n")}
}

// commit gives the first commit the ID 1111111…, the second 2222222…, and so on.
func (s *story) commit(subject string, needs record.Features) *commits.Commit {
	repo, problems := manifest.Load(maps.Clone(s.tree), "")
	commit := commits.Of(strings.Repeat(fmt.Sprintf("%x", len(s.history)+1), 40), repo, problems)
	commit.Subject, commit.Needs = subject, needs
	s.history = append(s.history, commit)
	return commit
}

func (s *story) push(subject string, needs record.Features) {
	s.fetch = leader.Fetch{Tip: s.commit(subject, needs)}
	s.lead()
}

// leadersSources answers the leader's questions.
type leadersSources struct{ *story }

func (l leadersSources) Find(id string) *commits.Commit {
	if i := l.position(id); i >= 0 {
		return l.history[i]
	}
	return nil
}

func (l leadersSources) Descends(commit, ancestor string) bool {
	return l.position(ancestor) >= 0 && l.position(commit) >= l.position(ancestor)
}

func (l leadersSources) Between(base, tip string) commits.Log {
	first := l.position(tip)
	if base != "" {
		first = min(l.position(base), l.position(tip)) + 1
	}
	var log commits.Log
	for i, commit := range l.history[first : l.position(tip)+1] {
		entry := commits.Entry{ID: commit.ID, Author: "Ada", Subject: commit.Subject, Message: commit.Message}
		if first+i > 0 {
			entry.Parents = []string{l.history[first+i-1].ID}
		}
		log = append(log, entry)
	}
	return log
}

func (leadersSources) CountRenewing(leases []int64, _ int) int { return len(leases) }

func (s *story) position(prefix string) int {
	return slices.IndexFunc(s.history, func(c *commits.Commit) bool { return strings.HasPrefix(c.ID, prefix) })
}

// lead lets the leader write until it has nothing more to write.
func (s *story) lead() {
	for range 20 {
		snapshot := leader.Snapshot{
			Settings: leader.Settings{Source: storySource, Features: commits.Supported().With(transcript.Future), ForgetAfter: time.Hour},
			Claim:    s.claim, State: s.state.Clone(), Fetch: s.fetch,
		}
		var decision leader.Decision
		decision, s.memory = leader.Consult(leadersSources{s}, snapshot, s.memory, s.now)
		if !s.state.Machines[s.claim.Name].Features.Has(record.KeepsOutcomes) {
			decision.Changes.Outcomes = nil
		}
		s.record(snapshot.State, decision)
		batches := txn.Batches(s.state, decision.Changes)
		if len(batches) == 0 {
			return
		}
		for _, batch := range batches {
			for _, op := range batch.Ops {
				s.store(codec.Entry{Key: op.Key, Value: op.Value, Deleted: op.Delete})
			}
		}
	}
	s.t.Fatal("the leader never stops writing")
}

func (s *story) assigned(machine, unit string) assignedVersion {
	id := record.CopyID{Machine: machine, Unit: unit}
	c, assigned := s.state.Assignments[id.Machine].Copy(id.Unit)
	if !assigned {
		s.t.Fatalf("%s is not assigned to %s", id.Unit, id.Machine)
	}
	return assignedVersion{id, c.Hash, c.Filling}
}

func (s *story) script(args []string) {
	s.scripted[s.assigned(args[0], args[1])] = record.CopyReport{
		State: record.CopyState(args[2]), Health: record.Health(strings.Trim(args[3], "-")),
		Reason: s.reason(cmp.Or(strings.Join(args[4:], " "), "{}")),
	}
}

// systemdStates has systemd's load, active and sub states for each state of a copy that is installed.
var systemdStates = map[record.CopyState][3]string{
	record.Pending: {"loaded", "activating", "start"}, record.Running: {"loaded", "active", "running"},
	record.Loaded: {"loaded", "inactive", "dead"}, record.Done: {"loaded", "inactive", "dead"},
	record.Stopped: {"loaded", "inactive", "dead"},
	record.Failed:  {"loaded", "failed", "failed"}, record.Stopping: {"loaded", "deactivating", "stop-sigterm"},
}

// report stores what a machine says once it has acted on its assignment, unless that is stored already.
func (s *story) report(name string) {
	assignment := s.state.Assignments[name]
	report := record.Report{Epoch: assignment.Epoch, Serial: assignment.Serial, SeenEpoch: s.state.Head.Epoch, Acted: true, Fencing: true}
	if assignment.Epoch != report.SeenEpoch {
		report.Metadata = assignment.Metadata
	}
	for _, c := range assignment.Copies {
		r, isScripted := s.scripted[assignedVersion{record.CopyID{Machine: name, Unit: c.Unit}, c.Hash, c.Filling}]
		switch {
		case c.Stopped && c.Phase == record.Run:
			r = record.CopyReport{State: record.Stopped}
		case isScripted && (r.State == record.Stopping || !c.Phase.Withdrawn()):
		case c.Phase == record.Prepare:
			r.State = record.Ready
		case c.Phase == record.Run:
			r.State, r.Health = record.Running, record.Healthy
		default:
			continue
		}
		r.Unit, r.Restart, r.Port = c.Unit, c.Restart, c.Port
		if r.State != record.Missing {
			r.Hash, r.Filling = c.Hash, c.Filling
		}
		if assignment.Epoch != report.SeenEpoch {
			r.Version = &c.Version
		}
		states := systemdStates[r.State]
		if r.Health == record.Healthy && r.State == record.Blocked {
			// It goes on serving the version that it has.
			states = systemdStates[record.Running]
			r.Hash = s.state.Reports[name].Copy(c.Unit).Hash
		}
		if r.Health == record.Unhealthy && r.State == record.Pending {
			// The run that it had is still stopping.
			r.Hash = s.state.Reports[name].Copy(c.Unit).Hash
		}
		r.Load, r.Active, r.Sub = states[0], states[1], states[2]
		report.Copies = append(report.Copies, s.withRuns(name, r))
	}
	value := codec.Report(report, s.state.Head.Enabled)
	if string(value) != string(codec.Report(s.state.Reports[name], s.state.Head.Enabled)) {
		s.put(record.ReportKind.Of(name), value)
	}
}

func (s *story) act(names []string) {
	for _, name := range names {
		s.report(name)
	}
	s.lead()
}

func (s *story) settle() {
	for range 50 {
		before := s.state.Revision
		s.act(slices.Sorted(maps.Keys(s.state.Leases)))
		if s.state.Revision == before {
			return
		}
	}
	s.t.Fatal("the cluster never settles")
}
