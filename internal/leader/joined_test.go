package leader_test

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"steward/internal/belief"
	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/transcript"
	"steward/manifest/metadata"
)

// enrol writes the enrolment of a host that joins by token, unless the store has one.
func (s *scene) enrol(name string, flags []string) {
	for _, flag := range flags {
		role, byToken := strings.CutPrefix(flag, "+token")
		if !byToken || s.state.IsEnrolled(name) {
			continue
		}
		enrolment := record.Enrolment{Key: name, Token: "t", Restored: s.hosts[name].held.Exists()}
		if role != "" {
			enrolment.Metadata = map[string]string{metadata.RoleKey: role[1:]}
		}
		s.put(record.EnrolmentKind.Of(name), codec.Enrolment(enrolment))
	}
}

// doJoined carries out the commands for hosts that joined by token. Each takes the host's name first.
func (s *scene) doJoined(command string, args []string) bool {
	if len(args) == 0 || s.hosts[args[0]] == nil {
		return false
	}
	name, h := args[0], s.hosts[args[0]]
	switch command {
	case "revoke":
		enrolment := s.state.Enrolments[name]
		enrolment.Revoked, h.cut = s.now, true
		s.put(record.EnrolmentKind.Of(name), codec.Enrolment(enrolment))
	case "claims": // NAME WHAT=VALUE...: it lies in its record, or in all its reports from now on.
		for _, claim := range args[1:] {
			what, value, _ := strings.Cut(claim, "=")
			s.lie(h, what, value)
		}
		s.put(record.MachineKind.Of(name), codec.Machine(belief.BoundMachine(h.Machine)))
		s.act(name)
	case "leaves-no-trace": // The store has no job's record at all, and none of this host's data.
		if len(s.state.Jobs) > 0 || len(s.state.Holdings[name]) > 0 {
			s.t.Errorf("the store has the jobs %v, and the holdings %v", s.state.Jobs, s.state.Holdings[name])
		}
	case "recants": // It tells the truth in its reports again.
		h.lies = nil
		s.act(name)
	default:
		return false
	}
	return true
}

func (s *scene) lie(h *host, what, value string) {
	inReports := func(lie func(*record.Report)) { h.lies = append(h.lies, lie) }
	number, _ := strconv.ParseInt(value, 10, 64)
	switch what {
	case "server":
		h.Server = true
	case "features":
		h.Features = nil
	case "id":
		h.ID = value
	case "role":
		h.Facts, h.Settings = metadata.Metadata{what: value}, metadata.Layer{what: &value}
	case "bulk": // It has a fact of so many KiB, which JSON makes six times as long.
		h.Facts = metadata.Metadata{what: strings.Repeat("<", int(number)<<10), "os": "linux"}
	case "epoch":
		inReports(func(r *record.Report) { r.Epoch = number })
	case "serial":
		inReports(func(r *record.Report) { r.Serial = number })
	case "commit":
		inReports(func(r *record.Report) { r.Commit, r.Serial = transcript.CommitID(value), math.MaxInt64 })
	case "had-role":
		inReports(func(r *record.Report) { r.Metadata = metadata.Metadata{metadata.RoleKey: value} })
	case "runs":
		inReports(func(r *record.Report) {
			r.Copies = append(r.Copies, record.CopyReport{Unit: value, State: record.Running, Health: record.Healthy})
			slices.SortFunc(r.Copies, func(a, b record.CopyReport) int { return strings.Compare(a.Unit, b.Unit) })
		})
	case "ran":
		inReports(func(r *record.Report) { r.Jobs = record.Jobs{value: {Triggered: s.now}} })
	case "holds":
		inReports(func(r *record.Report) {
			r.Holdings = record.Holdings{{Unit: value, Store: s.git.Tip.Repo.Unit(value).Stores[0].ID, Since: 1}}
		})
	default:
		s.t.Fatalf("no host can claim %q", what)
	}
}
