package agent

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"steward/executor"
	"steward/internal/cluster/txn"
	"steward/internal/commits"
	"steward/internal/fence"
	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/transcript"
	"steward/manifest"
	"steward/manifest/metadata"
	"steward/manifest/template"
	"steward/planner/step/model"
)

// scene is the machine "a" and a store, in which a transcript plays the leader's part.
type scene struct {
	t      *testing.T
	now    time.Time
	output []string

	git *transcript.Git
	// versions names each hash after the first commit that was assigned with it.
	versions map[string]string
	store    *record.State
	// assignment is the last that the leader wrote, and leases counts those that were granted.
	assignment record.Assignment
	leases     int64

	// These outlast a reboot. disk is "sound", "full" or "read-only".
	disk    string
	saved   []byte
	clone   map[string]*commits.Commit
	kept    []string
	foreign []string

	// These outlast a restart of stewardd.
	systemd    executor.Status
	lastReport record.Report
	timeouts   fence.Timeouts
	runIsFull  bool

	// snapshot lacks the store's and systemd's states, which each pass adds.
	snapshot Snapshot
	memory   Memory
	goal     executor.Goal
	need     FetchNeed
}

var source = record.Source{Repo: "git.example/fleet"}

func newScene(t *testing.T) *scene {
	s := &scene{t: t, now: time.Unix(1_700_000_000, 0), git: transcript.NewGit(), versions: map[string]string{}, disk: "sound", saved: []byte("{}")}
	s.store = record.NewState()
	s.store.Store = 1
	s.store.Head = record.Head{Source: source, Epoch: 1, Store: 1}
	s.assignment.Metadata = metadata.Metadata{}
	return s
}

func (s *scene) Do(command string, args []string) bool {
	return s.git.Do(command, args) || s.doHost(command, args) || s.doStore(command, args)
}

func (s *scene) doHost(command string, args []string) bool {
	switch command {
	case "wait": // DURATION
		d, err := time.ParseDuration(args[0])
		if err != nil {
			s.t.Fatal(err)
		}
		s.now = s.now.Add(d)
	case "boot": // [+lone] [+elsewhere] [+cloned] starts the host, and stewardd on it.
		s.systemd, s.lastReport, s.timeouts = executor.Status{}, record.Report{}, nil
		s.snapshot.GuardHasTime = false
		s.start(args)
	case "restart": // starts stewardd again.
		s.start(args)
	case "shut-down":
		s.snapshot.ShuttingDown = true
	case "fetch":
		s.clone, s.snapshot.FetchErrors = maps.Clone(s.git.Commits), nil
	case "fetch-fails":
		id := s.git.Tip.ID
		s.snapshot.FetchErrors = map[string]record.Reason{id: {Code: record.CannotGetCommit, Commit: id, Detail: "no answer"}}
	case "lose-clone":
		s.clone = nil
	case "clone-rejects": // the tip.
		id := s.git.Tip.ID
		s.clone[id] = &commits.Commit{ID: id, Errors: []record.Reason{{Code: record.UnusableCommit, Detail: "its signer is not listed"}}}
	case "disk": // sound|full|read-only
		s.disk = args[0]
	case "run-dir": // sound|full
		s.runIsFull = args[0] == "full"
	case "guard": // fed|expired
		s.snapshot.GuardHasTime = args[0] == "fed"
	case "foreign": // [UNIT...] are the host's own.
		s.foreign = args
	case "systemd": // [UNIT=stopping|reloading|unfit|early...] carries out the goal, except as the arguments say.
		s.obey(args)
	case "settle": // lets the agent, systemd and the guard act for 20 s, with no output.
		for range 4 {
			s.Decide()
			s.obey(nil)
			s.snapshot.GuardHasTime = s.memory.sync == Confirmed
			s.now = s.now.Add(5 * time.Second)
		}
	default:
		return false
	}
	return true
}

func (s *scene) doStore(command string, args []string) bool {
	head := &s.store.Head
	switch command {
	case "join": // takes a new lease, and reads the store.
		s.leases++
		s.store.Leases["a"] = s.leases
		s.snapshot.Claim = txn.Claim{Name: "a", Lease: s.leases, Store: s.store.Store}
		s.snapshot.Standing = InTouch
	case "cut": // Renewals fail.
		s.snapshot.Standing = OutOfTouch
	case "lapse": // The store shows that the lease is gone.
		delete(s.store.Leases, "a")
	case "leave": // The machine knows that it has no lease.
		s.snapshot.Claim, s.snapshot.Standing = txn.Claim{}, OutOfTouch
	case "earlier-boot": // [UNIT...] are cleared.
		s.snapshot.Cleared = args
		s.snapshot.Claim, s.snapshot.Standing = txn.Claim{}, AwaitingEarlierBoot
	case "name-taken":
		s.snapshot.Claim, s.snapshot.Standing = txn.Claim{}, NameTaken
	case "push": // [+future] commits the work tree, and the leader accepts it.
		tip := s.git.Commit()
		if tip.Repo == nil {
			s.t.Fatalf("the commit is invalid: %+v", tip.Errors)
		}
		head.Accepted, head.Spread, head.Needs = tip.ID, time.Second, nil
		if slices.Contains(args, "+future") {
			head.Needs = record.Features{transcript.Future}
		}
	case "assign": // [UNIT:PHASE:COMMIT[:trial|:restart|:other-hash]...], sorted by unit.
		before := s.assignment
		s.assignment.Copies = nil
		for _, arg := range args {
			s.assignment.Copies = append(s.assignment.Copies, s.copyOf(strings.Split(arg, ":"), before))
		}
		s.writeAssignment()
	case "zone": // [VALUE] sets that key of the machine's metadata, or removes it.
		s.assignment.Metadata = metadata.Metadata{}
		for _, zone := range args {
			s.assignment.Metadata["zone"] = zone
		}
		s.writeAssignment()
	case "addresses": // GLOB [IP...]
		s.assignment.Addresses = map[string][]template.Address{}
		for _, ip := range args[1:] {
			s.assignment.Addresses[args[0]] = append(s.assignment.Addresses[args[0]], template.Address{IP: ip, Port: 80})
		}
		s.writeAssignment()
	case "damage": // the assignment.
		s.put([]byte("{"))
	case "rewind": // The store is back at an earlier, empty assignment, and has the same ID.
		s.put(codec.Assignment(record.Assignment{Epoch: head.Epoch, Serial: 1}, nil))
	case "wipe":
		next := record.NewState()
		next.Store = s.store.Store + 1
		s.store = next
	case "restore": // The store has the same records and a new ID.
		s.store.Store++
	case "epoch": // [+first] A leader begins the next epoch, or a new cluster its first.
		*head = record.Head{Source: source, Epoch: s.assignment.Epoch + 1, Store: s.store.Store, Accepted: s.git.Tip.ID}
		if slices.Contains(args, "+first") {
			head.Epoch, s.assignment.Serial = 1, 0
		}
	default:
		return false
	}
	return true
}

func (s *scene) start(flags []string) {
	id := Identity{Name: "a", ID: strings.Repeat("a", 32), Source: source, Version: "1.1", Features: commits.Supported()}
	if !slices.Contains(flags, "+lone") {
		id.GuardUnit = fence.Content("/usr/bin/stewardd")
	}
	if slices.Contains(flags, "+elsewhere") {
		id.Source.Branch = "other"
	}
	id.Hardware = "original"
	if slices.Contains(flags, "+cloned") {
		id.Hardware = "clone"
	}
	var saved record.Saved
	if err := json.Unmarshal(s.saved, &saved); err != nil {
		s.t.Fatal(err)
	}
	s.snapshot = Snapshot{Identity: id, GuardHasTime: s.snapshot.GuardHasTime}
	s.memory = NewMemory(id, saved, s.lastReport, s.timeouts, s.now)
	s.goal, s.need = executor.Goal{}, FetchNeed{}
	s.systemd.Serial = 0
}

// copyOf makes a copy as the leader would, given its unit, phase, commit and modifiers.
func (s *scene) copyOf(fields []string, before record.Assignment) record.Copy {
	unit, commit := fields[0], s.git.Commits[transcript.CommitID(fields[2])]
	spec := commit.Repo.Unit(unit)
	content := commit.Repo.Render(spec, manifest.Machine{Name: "a", ID: s.snapshot.ID, Metadata: s.assignment.Metadata})
	s.versions[content.Hash] = cmp.Or(s.versions[content.Hash], fields[2])
	c := record.Copy{Unit: unit, Phase: record.Phase(fields[1]), Version: model.VersionOf(content, commit.ID), Port: content.Port}
	if !spec.Global && spec.Failover != manifest.Immediate {
		c.Token = 7
	}
	for _, modifier := range fields[3:] {
		switch modifier {
		case "trial":
			last, _ := before.Copy(unit)
			c.Previous = &last.Version
		case "restart":
			c.Restart = 1
		case "other-hash":
			c.Hash = "other"
		default:
			s.t.Fatalf("unknown modifier %q", modifier)
		}
	}
	return c
}

func (s *scene) writeAssignment() {
	s.assignment.Epoch = s.store.Head.Epoch
	s.assignment.Serial++
	s.put(codec.Assignment(s.assignment, nil))
}

func (s *scene) put(assignment []byte) {
	s.store.Revision++
	codec.Apply(s.store, codec.Entry{Key: record.AssignmentKind.Of("a"), Value: assignment, Revision: s.store.Revision})
}

// obey is a small systemd. A copy that is held back is down, as it is once the guard has ended.
func (s *scene) obey(exceptions []string) {
	var copies []executor.CopyStatus
	for _, c := range s.goal.Copies {
		status := installed(s.systemd, c.Name)
		switch {
		case slices.Contains(s.foreign, c.Name):
			status = executor.CopyStatus{Name: c.Name, State: record.Blocked, Cause: record.Reason{Code: record.HostRunsUnit}}
		case !c.HoldFor.IsZero():
			status.State, status.Active, status.Cause = record.Blocked, "inactive", c.HoldFor
		case c.Content != nil:
			status = executor.CopyStatus{
				Name: c.Name, Hash: c.Content.Hash, State: record.Running, Load: "loaded", Active: "active", Run: c.Content.Hash,
				Restart: c.Restart, Reloading: slices.Contains(exceptions, c.Name+"=reloading"),
			}
		}
		if status.Name != "" {
			copies = append(copies, status)
		}
	}
	for _, status := range s.systemd.Copies {
		if slices.Contains(exceptions, status.Name+"=stopping") {
			status.State = record.Stopping
			copies = append(copies, status)
		}
	}
	slices.SortFunc(copies, func(a, b executor.CopyStatus) int { return strings.Compare(a.Name, b.Name) })
	s.systemd = executor.Status{Serial: s.goal.Serial, Copies: copies, Unfit: map[string]record.Reason{}}
	for _, c := range s.goal.Candidates {
		missing := record.Reason{Code: record.ProgramMissing}
		if slices.Contains(exceptions, c.Name+"=unfit") {
			s.systemd.Unfit[c.Name] = record.Reason{Code: record.CannotStart}.Because(missing)
		} else if slices.Contains(exceptions, c.Name+"=early") {
			s.systemd.Unfit[c.Name] = record.Reason{Code: record.AwaitsUnitStart, Unit: "other.service"}.Because(missing)
		}
	}
}
