package txn_test

import (
	"strings"
	"testing"

	"steward/internal/cluster/txn"
	"steward/internal/record"
	"steward/internal/transcript"
)

func TestWhatKeepsAMachineFromANewName(t *testing.T) {
	id := strings.Repeat("a", 32)
	rename := txn.Rename{From: "old", To: "new", ID: id, Boots: []string{"ended", "present"}}
	const state, named = "[Service] StateDirectory=db", "Files=files/conf.tmpl:/etc/conf"
	for name, test := range map[string]struct {
		// edits are the commands of [transcript.Git.Do], with "; " between them.
		edits  string
		change func(*record.State)
		want   record.Code
	}{
		"nothing":                     {},
		"a boot that has shut down":   {change: func(s *record.State) { s.Machines["old"] = record.Machine{ID: id, Boot: "ended"} }},
		"a boot that may still run":   {change: func(s *record.State) { s.Machines["old"] = record.Machine{ID: id, Boot: "other"} }, want: record.NameOfOtherBoot},
		"another host has the new":    {change: func(s *record.State) { s.Machines["new"] = record.Machine{ID: "b"} }, want: record.NameOfAnother},
		"the host has had both":       {change: func(s *record.State) { s.Machines["new"] = s.Machines["old"] }, want: record.NameOfAnother},
		"another host has the old":    {edits: "unit db.service MachineID=old", change: func(s *record.State) { s.Machines["old"] = record.Machine{ID: "b"} }},
		"a recovery":                  {change: func(s *record.State) { s.Head.Recovering = true }, want: record.StoreRecovering},
		"a restore":                   {change: func(s *record.State) { s.Store++ }, want: record.StoreRecovering},
		"a move that is asked for":    {change: func(s *record.State) { s.Intent.Moves = []record.Move{{Unit: "db.service", To: "old"}} }, want: record.NameInMoves},
		"its overlay":                 {edits: "file machines/old.yaml roles: [db]", want: record.NameHasOverlay},
		"an overlay for each name":    {edits: "file machines/old.yaml roles: [db]; file machines/new.yaml roles: [db]"},
		"a pin to its name":           {edits: "unit db.service MachineID=old", want: record.NameInPins},
		"a pin to its ID":             {edits: "unit db.service MachineID=" + id},
		"data":                        {edits: "unit db.service " + state},
		"a template":                  {edits: "file files/conf.tmpl {{.Machine}}; unit db.service " + named},
		"data and a template":         {edits: "file files/conf.tmpl {{.Machine}}; unit db.service " + named + " " + state, want: record.NameInData},
		"data and another template":   {edits: "file files/conf.tmpl {{.Unit}}; unit db.service " + named + " " + state},
		"data of a global's instance": {edits: "unit each@.service Global=true " + state, want: record.NameInData},
		"a move that is under way": {want: record.NameInMoves, change: func(s *record.State) {
			s.Assignments["b"] = record.Assignment{Copies: []record.Copy{{Unit: "db.service", MovingFrom: "old"}}}
		}},
		"a damaged record": {want: record.UnreadableRecord, change: func(s *record.State) {
			s.Machines["old"] = record.Machine{}
			s.Unreadable[record.MachineKind.Of("old")] = record.Unreadable{Reason: record.Reason{Code: record.UnreadableRecord}}
		}},
	} {
		git := transcript.NewGit()
		for edit := range strings.SplitSeq(test.edits, "; ") {
			if words := strings.Fields(edit); len(words) > 0 {
				git.Do(words[0], words[1:])
			}
		}
		commit := git.Commit()
		if commit.Valid() == nil {
			t.Fatalf("%s: %v", name, commit.Errors)
		}
		s := record.NewState()
		s.Head.Accepted = commit.ID
		s.Machines["old"] = record.Machine{ID: id, Boot: "present"}
		s.Assignments["old"] = record.Assignment{Serial: 1, Copies: []record.Copy{{Unit: "db.service"}, {Unit: "each@old.service"}}}
		if test.change != nil {
			test.change(s)
		}
		if got := rename.Obstacle(s, commit.Valid()); got.Code != test.want {
			t.Errorf("%s: got %+v, want %q", name, got, test.want)
		}
	}
}
