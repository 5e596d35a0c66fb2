package sim

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing/fstest"

	"steward/internal/commits"
	"steward/internal/record"
	"steward/manifest"
)

// futureOption stands for a unit option that only upgraded hosts understand.
const futureOption record.Feature = "Future="

var errNoGit = errors.New("the remote does not answer")

// git models the remote: one branch with no merges. A host's clone is how many of its commits it has.
type git struct {
	commits []*commits.Commit
	outages int
}

// commitOf reads a tree as the branch's next commit.
func (g *git) commitOf(files fstest.MapFS, message string, needs record.Features) *commits.Commit {
	repo, problems := manifest.Load(files, "")
	commit := commits.Of(fmt.Sprintf("%07d%033d", len(g.commits), 0), repo, problems)
	commit.Message = message
	commit.Needs = needs
	return commit
}

func (g *git) tip() *commits.Commit { return g.commits[len(g.commits)-1] }

func position(id string) int {
	i, _ := strconv.Atoi(id[:7]) // Every ID begins with its position.
	return i
}

func (g *git) find(id string) *commits.Commit { return g.commits[position(id)] }

// fetch brings a host's clone up to date.
func (h *host) fetch() error {
	if h.w.git.outages > 0 || h.gitCuts > 0 || h.cuts > 0 || h.disk != diskSound {
		return errNoGit
	}
	h.cloned = len(h.w.git.commits)
	return nil
}

// find reads a commit from the host's clone. An old stewardd rejects an option that it does not know.
func (h *host) find(id string) *commits.Commit {
	if position(id) >= h.cloned {
		return nil
	}
	commit := h.w.git.find(id)
	if slices.Contains(commit.Needs, futureOption) && !h.upgraded {
		return &commits.Commit{ID: id, Errors: []record.Reason{{Code: record.InvalidFile, Quote: "unknown option"}}}
	}
	return commit
}
