package leader_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"steward/internal/cluster/txn"
	"steward/internal/commits"
	"steward/internal/leader"
	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/transcript"
)

// scene is a store, a repository and a leader, with machines that act only when they are told to.
type scene struct {
	t   *testing.T
	now time.Time

	git *transcript.Git
	// rewritten has the commits that descend from no other, and failing those whose changes do not work.
	rewritten, failing map[string]bool
	// state is the store's records, and backup is what a restore brings back.
	state, backup *record.State
	hosts         map[string]*host

	settings leader.Settings
	claim    txn.Claim
	memory   leader.Memory
	fetch    leader.Fetch
	// answers has what the last decision asked for, and asked describes the costly questions.
	answers leader.Answers
	asked   []string
}

// host is a machine that obeys at once.
type host struct {
	record.Machine
	joined time.Time
	// cut says that it no longer reaches the store.
	cut bool
	// held is the assignment that it follows, and commit the last that it saw accepted.
	held   record.Assignment
	commit string
	// lies change each report of a stolen host.
	lies []func(*record.Report)
}

var source = record.Source{Repo: "git.example/fleet"}

// newScene starts at the time that makes the first epoch 1000.
func newScene(t *testing.T) *scene {
	s := &scene{
		t: t, now: time.Unix(1_700_001_000, 0).UTC(), git: transcript.NewGit(), rewritten: map[string]bool{}, failing: map[string]bool{},
		state: record.NewState(), hosts: map[string]*host{}, settings: leader.Settings{ForgetAfter: time.Hour},
	}
	s.state.Store = 1
	return s
}

func (s *scene) Do(command string, args []string) bool {
	return s.git.Do(command, args) || s.doLeader(command, args) || s.doMachines(command, args) || s.doOperator(command, args) || s.doStore(command, args) ||
		s.doJoined(command, args)
}

func (s *scene) doLeader(command string, args []string) bool {
	switch command {
	case "wait": // DURATION
		s.now = s.now.Add(s.duration(args[0]))
	case "servers": // NAME...: the list of embedded servers.
		s.settings.Servers = len(args)
	case "signed":
		s.settings.Signed = true
	case "lone":
		s.settings.Lone = true
	case "lead": // NAME begins a term, and has not fetched yet.
		h := s.hosts[args[0]]
		s.claim = txn.Claim{Name: args[0], Lease: s.state.Leases[args[0]], Store: s.state.Store}
		s.settings.Source, s.settings.Features = h.Source, h.Features
		s.memory, s.fetch = leader.NewMemory(s.now), leader.Fetch{}
		s.write(s.claim.Campaign(s.state).Ops...)
	case "push": // [+future] [+trailer] [+force] [+failing] commits the work tree, and the leader fetches it.
		tip := s.git.Commit()
		if slices.Contains(args, "+future") {
			tip.Needs = record.Features{transcript.Future}
		}
		if slices.Contains(args, "+trailer") {
			tip.Message = "Clean up\n\nSteward-Approve: removal\n"
		}
		s.rewritten[tip.ID] = slices.Contains(args, "+force")
		s.failing[tip.ID] = slices.Contains(args, "+failing")
		fallthrough
	case "fetch":
		s.fetch = s.fetch.Then(s.state.Intent.Sync, s.git.Tip, nil, s.now)
	case "fetch-garbled": // The Git server's message is not UTF-8.
		s.fetch = s.fetch.Then(s.fetch.Sync, nil, errors.New("caf\xe9"), s.now)
	case "fetch-fails":
		s.fetch = s.fetch.Then(s.state.Intent.Sync, nil, errors.New("no answer"), s.now)
	case "clone-lacks": // COMMIT
		s.git.Commits[transcript.CommitID(args[0])] = nil
	case "clone-rejects": // COMMIT
		id := transcript.CommitID(args[0])
		s.git.Commits[id] = &commits.Commit{ID: id, Errors: []record.Reason{{Code: record.UnusableCommit, Detail: "its signer is not listed"}}}
	case "settle": // lets 10 s pass, and the leader and the machines act until nothing changes.
		s.decide()
		s.now = s.now.Add(10 * time.Second)
		s.settle()
	default:
		return false
	}
	return true
}

// doMachines carries out the commands that take machines' names.
func (s *scene) doMachines(command string, args []string) bool {
	names := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg[0] == '+' })
	for _, name := range names {
		h := s.hosts[name]
		switch command {
		case "join": // [+server] [+old] [+elsewhere] [+token] [+token=ROLE]; an old machine runs the first release.
			s.join(name, args)
		case "act": // It obeys its assignment, and reports.
			s.act(name)
		case "cut": // It stops renewing its lease.
			h.cut = true
		case "lose": // Its lease lapses.
			s.lose(name)
		case "stop-daemon":
			h.FenceDelay = record.PlannedStop + record.Lease
			s.depart(name, record.DaemonStopped)
		case "shut-down":
			report := s.state.Reports[name]
			report.Copies = nil
			s.put(record.ReportKind.Of(name), codec.Report(report, nil))
			s.depart(name, record.ShutDown)
		default:
			return false
		}
	}
	return len(names) > 0
}

func (s *scene) doOperator(command string, args []string) bool {
	intent := s.state.Intent
	switch command {
	case "meta": // NAME KEY=VALUE [TTL]
		key, value, _ := strings.Cut(args[1], "=")
		values := map[string]record.OverrideValue{key: {Value: &value, Set: s.now, TTL: s.duration(args[2:]...)}}
		for other, v := range s.state.Overrides[args[0]].Values {
			if other != key {
				values[other] = v
			}
		}
		s.put(record.OverrideKind.Of(args[0]), codec.Override(record.Override{Values: values, Touched: s.now}))
		return true
	case "pause": // [DURATION]
		intent.Pause = &record.Pause{By: "root", Note: "release freeze", Since: s.now}
		if len(args) > 0 {
			intent.Pause.Until = s.now.Add(s.duration(args[0]))
		}
	case "resume":
		intent.Pause = nil
		intent.Resumed = s.state.Head.Epoch
	case "approve": // COMMIT
		intent.Approved = transcript.CommitID(args[0])
	case "restart": // UNIT...
		intent.Restarts = args
	case "move": // UNIT FROM TO
		intent.Moves = []record.Move{{Unit: args[0], From: args[1], To: args[2]}}
	case "sync":
		intent.Sync++
	default:
		return false
	}
	s.put(record.IntentKey, codec.Intent(intent))
	return true
}

func (s *scene) doStore(command string, args []string) bool {
	switch command {
	case "damage": // KEY
		s.put(record.ParseKey(args[0]), []byte("{"))
	case "newer": // KEY is written by a release with a later format.
		s.put(record.ParseKey(args[0]), []byte(`{"format":2,"record":{}}`))
	case "accepted-earlier": // An earlier release has accepted the tip.
		head := s.state.Head
		head.Accepted, head.Announced, head.Refusal = s.git.Tip.ID, s.git.Tip.ID, nil
		s.put(record.HeadKey, codec.Head(head))
	case "back-up":
		s.backup = s.state.Clone()
	case "wipe":
		s.replaceStore(record.NewState())
	case "restore": // The backup's leases have lapsed.
		s.replaceStore(s.backup)
	default:
		return false
	}
	return true
}

// duration parses an optional argument.
func (s *scene) duration(text ...string) time.Duration {
	if len(text) == 0 {
		return 0
	}
	d, err := time.ParseDuration(text[0])
	if err != nil {
		s.t.Fatal(err)
	}
	return d
}

func (s *scene) replaceStore(next *record.State) {
	next.Store = s.state.Store + 1
	clear(next.Leases)
	s.state = next
}

func (s *scene) put(key record.Key, value []byte) { s.write(txn.Op{Key: key, Value: value}) }

func (s *scene) write(ops ...txn.Op) {
	s.state.Revision++
	for _, op := range ops {
		if len(op.Value) > codec.MaxSize {
			s.t.Fatalf("etcd would refuse the %d bytes of %s", len(op.Value), op.Key)
		}
		codec.Apply(s.state, codec.Entry{Key: op.Key, Value: op.Value, Lease: op.Lease, Revision: s.state.Revision, Deleted: op.Delete})
	}
}

func (s *scene) settle() {
	for range 20 {
		for _, name := range s.state.Names() {
			if s.state.Alive(name) && !s.hosts[name].cut {
				s.act(name)
			}
		}
		if len(s.decide().Changes.Assignments) == 0 {
			return
		}
	}
	s.t.Fatal("the cluster does not settle")
}

// join gives a machine a new lease. Its ID is its name, repeated.
func (s *scene) join(name string, flags []string) {
	if s.hosts[name] == nil {
		s.hosts[name] = &host{}
	}
	h := s.hosts[name]
	h.joined, h.cut = s.now, false
	h.Machine = record.Machine{ID: strings.Repeat(name, 32), Source: source, Server: slices.Contains(flags, "+server"), FenceDelay: 10 * time.Second}
	if !slices.Contains(flags, "+old") {
		h.Features = commits.Supported().With(transcript.Future)
	}
	if slices.Contains(flags, "+elsewhere") {
		h.Source.Branch = "other"
	}
	s.enrol(name, flags)
	claim := txn.Claim{Name: name, Lease: s.state.Revision + 1}
	s.write(claim.Join(s.state, h.Machine, s.reportOf(h, h.held.Epoch, 0)).Ops...)
}

func (s *scene) depart(name string, how record.Departure) {
	h := s.hosts[name]
	h.Departure = how
	s.put(record.MachineKind.Of(name), codec.Machine(h.Machine))
	s.lose(name)
}

func (s *scene) lose(name string) {
	if s.state.Leader() == name {
		s.write(txn.Op{Key: record.LeaderKey, Delete: true})
	}
	s.write(txn.Op{Key: record.AliveKind.Of(name), Delete: true})
}

func (s *scene) act(name string) {
	h, head := s.hosts[name], s.state.Head
	if next := s.state.Assignments[name]; next.Exists() && next.Epoch == head.Epoch {
		h.held, h.commit = next, head.Accepted
	}
	report := s.reportOf(h, head.Epoch, s.state.Unreadable[record.AssignmentKind.Of(name)].Revision)
	s.put(record.ReportKind.Of(name), codec.Report(report, head.Enabled))
}

func (s *scene) reportOf(h *host, seenEpoch, seenUnreadable int64) record.Report {
	r := record.Report{Epoch: h.held.Epoch, Serial: h.held.Serial, SeenEpoch: seenEpoch, SeenUnreadable: seenUnreadable, Acted: h.held.Exists(), Fencing: !s.settings.Lone}
	storeLostIt := seenEpoch != h.held.Epoch || seenUnreadable != 0
	if storeLostIt {
		r.Commit = h.commit
	}
	if storeLostIt && len(h.Features) > 0 {
		r.Metadata = h.held.Metadata
	}
	for _, c := range h.held.Copies {
		reported := record.CopyReport{Unit: c.Unit, Hash: c.Hash, State: record.Ready}
		if c.Phase == record.Run {
			reported.State, reported.Health, reported.Restart = record.Running, record.Healthy, c.Restart
		}
		if c.Phase == record.Run && s.failing[c.Commit] {
			reported.State, reported.Health, reported.Reason = record.Failed, record.Unhealthy, record.Reason{Code: record.KeepsFailing}
		}
		if storeLostIt {
			reported.Version, reported.Trial = &c.Version, c.Trial
		}
		if !c.Phase.Withdrawn() {
			r.Copies = append(r.Copies, reported)
		}
	}
	for _, lie := range h.lies {
		lie(&r)
	}
	return r
}
