package sim

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"steward/internal/commits"
	"steward/internal/record"
	"steward/internal/sim/worktree"
	"steward/internal/words"
	"steward/manifest"
)

// futureOption stands for a unit option that only upgraded hosts understand.
const futureOption record.Feature = "Future="

var errNoGit = errors.New("the remote does not answer")

// git models the remote, which has one branch.
type git struct {
	// commits has all that were ever made, in that order. The last is the branch's tip.
	commits []*commit
	outages int
}

// commit is a commit as steward reads it, with what only the simulation knows of it.
type commit struct {
	*commits.Commit
	tree       worktree.Tree
	families   []worktree.Family
	renderings map[record.CopyID]rendering
	parents    []*commit
	// ancestry says, by position, which commits it includes. It is one of them.
	ancestry []bool
}

// read loads a tree as steward would. The commit has no ID or message yet.
func read(tree worktree.Tree) *commit {
	repo, problems := manifest.Load(tree.Files(), worktree.Env)
	tree = tree.Clone()
	return &commit{Commit: commits.Of("", repo, problems), tree: tree, families: tree.Families(), renderings: map[record.CopyID]rendering{}}
}

// mustRead is read for a tree that the simulation takes to be valid.
func mustRead(tree worktree.Tree) *commit {
	c := read(tree)
	if c.Repo == nil {
		panic(fmt.Sprint("the simulation wrote an invalid repository: ", words.Sentences(c.Errors)))
	}
	return c
}

// add makes a commit the branch's tip.
func (g *git) add(c *commit, message string, parents ...*commit) {
	c.ID = fmt.Sprintf("%07d%033d", len(g.commits), 0)
	c.Message, c.parents = message, parents
	c.ancestry = make([]bool, len(g.commits)+1)
	for i := range g.commits {
		c.ancestry[i] = slices.ContainsFunc(parents, func(parent *commit) bool { return parent.includes(g.commits[i].ID) })
	}
	c.ancestry[len(g.commits)] = true
	g.commits = append(g.commits, c)
}

// includes reports whether a commit is the one with an ID, or descends from it.
func (c *commit) includes(id string) bool {
	return id != "" && position(id) < len(c.ancestry) && c.ancestry[position(id)]
}

func (g *git) tip() *commit { return g.commits[len(g.commits)-1] }

func position(id string) int {
	i, _ := strconv.Atoi(id[:7]) // Every ID begins with its position.
	return i
}

func (g *git) at(id string) *commit { return g.commits[position(id)] }

func (g *git) find(id string) *commits.Commit { return g.at(id).Commit }

// between lists the commits that tip adds to base. With no base, that is the tip alone.
func (g *git) between(base, tip string) []*commit {
	if base == "" {
		return []*commit{g.at(tip)}
	}
	return slices.DeleteFunc(slices.Clone(g.commits), func(c *commit) bool { return !g.at(tip).includes(c.ID) || g.at(base).includes(c.ID) })
}

// approval ends the message of a commit that may stop any number of units.
const approval = "\n\nSteward-Approve: removal"

// approves reports whether any commit that the tip adds to base has the trailer.
func (g *git) approves(base string) bool {
	return slices.ContainsFunc(g.between(base, g.tip().ID), func(c *commit) bool { return strings.HasSuffix(c.Message, approval) })
}

// fetch brings a host's clone up to date. It gets no commit that a force-push has left behind.
func (h *host) fetch() error {
	if h.w.git.outages > 0 || h.gitCuts > 0 || h.cuts > 0 || h.disk != diskSound {
		return errNoGit
	}
	ancestry := h.w.git.tip().ancestry
	if len(h.clone) < len(ancestry) {
		clone := slices.Clone(ancestry)
		for i, had := range h.clone {
			clone[i] = clone[i] || had
		}
		h.clone = clone
	}
	return nil
}

// find reads a commit from the host's clone. An old stewardd rejects an option that it does not know.
func (h *host) find(id string) *commits.Commit {
	if position(id) >= len(h.clone) || !h.clone[position(id)] {
		return nil
	}
	commit := h.w.git.find(id)
	if slices.Contains(commit.Needs, futureOption) && !h.upgraded {
		return &commits.Commit{ID: id, Errors: []record.Reason{{Code: record.InvalidFile, Quote: "unknown option"}}}
	}
	return commit
}
