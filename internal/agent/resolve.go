package agent

import (
	"maps"
	"slices"
	"time"

	"steward/internal/commits"
	"steward/internal/fence"
	"steward/internal/record"
	"steward/manifest"
)

// FetchNeed is the commits that the machine lacks.
type FetchNeed struct {
	Commits []string
	// Within is the time over which machines spread a fetch that only makes them ready for a failover.
	// It is 0 if a copy of this machine's waits for the fetch.
	Within time.Duration
}

// resolution is the outcome of looking for an assignment's content.
type resolution struct {
	of resolutionKey
	// complete means that looking again would find nothing more.
	complete bool
	// repo is the accepted commit, as last read. problem says why it cannot be had now.
	repo    *manifest.Repo
	problem record.Reason
	// missing says, for each unit whose content is not to be had, why.
	missing map[string]record.Reason
	// hasStopPost says, for each fenced unit whose content is at hand, whether it has ExecStopPost=.
	hasStopPost map[string]bool
	// comparisons is keyed by unit.
	comparisons map[string]comparison
	// standby has the artifacts that [record.Assignment.StandbyCommits] stands for.
	standby manifest.Artifacts
}

type resolutionKey struct {
	epoch, serial int64
	accepted      string
}

func (m Memory) resolutionKey() resolutionKey {
	return resolutionKey{m.held.Assignment.Epoch, m.held.Assignment.Serial, m.head.Accepted}
}

func (r resolution) outdated(m Memory) bool { return !r.complete || r.of != m.resolutionKey() }

// findings are all that one look through the disk and the clone has found.
type findings struct {
	// unread names the commits that must be read before the look can be finished.
	unread []string

	resolution
	// contents and last replace those of the held assignment. added says that some content is new.
	contents map[string]*manifest.Content
	last     map[string]string
	added    bool
	need     FetchNeed
	keep     []string
}

// resolve finds the content of each assigned copy: on disk, or else in this machine's own clone, where
// it must give the hash that the leader got.
func (m Memory) resolve(s Snapshot) findings {
	held, accepted := m.held, m.head.Accepted
	clone := newClone(s, m.head)
	f := findings{
		resolution: resolution{of: m.resolutionKey(), repo: m.resolved.repo, missing: map[string]record.Reason{}, comparisons: map[string]comparison{}},
		contents:   map[string]*manifest.Content{}, last: map[string]string{},
	}
	var repo *manifest.Repo
	if accepted != "" {
		repo, f.problem = clone.repo(accepted)
		if len(clone.unread) > 0 {
			return findings{unread: []string{accepted}}
		}
		if repo != nil {
			f.repo = repo
		}
	}

	machine := manifest.Machine{Name: s.Name, ID: s.ID, Metadata: held.Assignment.Metadata}
	if s.JoinedByToken {
		machine.ID = "" // The leader has applied no overlay that goes by it.
	}
	keep := map[string]bool{held.Commit: true}
	f.need.Within = m.head.Spread
	retain := func(hash string) bool {
		if held.Contents[hash] != nil {
			f.contents[hash] = held.Contents[hash]
		}
		return held.Contents[hash] != nil
	}
	for _, c := range held.Assignment.Copies {
		// A withdrawn copy may have to come back, if no other machine can get its commit any more.
		keep[c.Commit] = true
		if !c.Phase.NeedsContent() {
			continue
		}
		if fallback := c.Fallback(); fallback != nil { // A rollback must need neither Git nor the clone.
			keep[fallback.Commit] = true
			retain(fallback.Hash)
		}
		if !retain(c.Hash) {
			content, why := clone.render(c, machine)
			f.add(c, content, why)
		}
		if q, asked := f.comparisonFor(c, repo, accepted, machine); asked {
			f.comparisons[c.Unit] = q
		}
		switch {
		case c.Phase != record.Run:
		case f.contents[c.Hash] != nil:
			f.last[c.Unit] = c.Hash
		case retain(held.Last[c.Unit]):
			f.last[c.Unit] = held.Last[c.Unit]
		}
	}
	for _, unit := range slices.Sorted(maps.Keys(held.Assignment.StandbyCommits)) {
		commit := held.Assignment.StandbyCommits[unit]
		keep[commit] = true
		earlier, _ := clone.repo(commit) // No copy waits for it, so there is nothing to report.
		if u := earlier.Unit(unit); u != nil {
			f.standby = append(f.standby, u.Artifacts()...)
		}
	}

	delete(keep, "")
	f.keep = slices.Sorted(maps.Keys(keep))
	f.unread = slices.Sorted(maps.Keys(clone.unread))
	f.need.Commits = slices.Sorted(maps.Keys(clone.lacking))
	// Even a rejection may not last, since the signer's key can be added to this host's list.
	f.complete = len(clone.lacking) == 0 && len(f.missing) == 0 && f.problem.IsZero()
	return f
}

// add notes a copy's content as the clone gives it, or why it does not.
func (f *findings) add(c record.Copy, content *manifest.Content, why record.Reason) {
	if content != nil {
		f.contents[c.Hash] = content
		f.added = true
		return
	}
	f.need.Within = 0
	if !why.IsZero() {
		f.missing[c.Unit] = why
	}
}

func (m Memory) withContents(f findings) Memory {
	if f.repo != m.resolved.repo {
		m.foreign.searched = time.Time{}
	}
	if f.added {
		m.disk = max(m.disk, Incomplete)
	}
	m.held.Contents, m.held.Last = f.contents, f.last
	m.resolved = f.resolution
	m.resolved.hasStopPost = map[string]bool{}
	for _, c := range m.held.Assignment.Copies {
		if content := f.contents[c.Hash]; c.Phase.NeedsContent() && content != nil && content.In(c.Use).Fence > 0 {
			m.resolved.hasStopPost[c.Unit] = content.HasStopPost()
		}
	}
	return m
}

// StopPostNeeds gives the arguments of [fence.Allowance.Want].
func (m Memory) StopPostNeeds() (timeouts fence.Timeouts, hasStopPost map[string]bool) {
	return m.timeouts, m.resolved.hasStopPost
}

// clone is the machine's clone as far as this pass has read it.
type clone struct {
	snapshot Snapshot
	head     record.Head
	// unread has the commits that were looked for and have not been read. lacking has those that the
	// clone cannot give.
	unread, lacking map[string]bool
}

func newClone(s Snapshot, head record.Head) clone {
	return clone{s, head, map[string]bool{}, map[string]bool{}}
}

// repo looks up a commit. If that cannot be had it says why, or says nothing while a first fetch is under way.
func (c clone) repo(id string) (*manifest.Repo, record.Reason) {
	s := &c.snapshot
	if mismatch := c.head.Mismatch(s.Source); !mismatch.IsZero() {
		return nil, mismatch
	}
	self := record.Machine{Version: s.Version, Features: s.Features}
	if tooOld := self.Lacks(c.head.Needs); id == c.head.Accepted && !tooOld.IsZero() {
		return nil, tooOld
	}
	commit, read := s.Done.Commits[id]
	switch {
	case !read:
		c.unread[id] = true
		return nil, record.Reason{}
	case commit == nil:
		c.lacking[id] = true
		return nil, s.FetchErrors[id]
	case commit.Repo == nil:
		return nil, record.Reason{Code: record.RejectsCommit, Commit: id}.Because(commit.Errors[0])
	}
	return commit.Repo, record.Reason{}
}

// render gives a copy's content, or says why the last commit that it tried would not do.
func (c clone) render(assigned record.Copy, machine manifest.Machine) (*manifest.Content, record.Reason) {
	var why record.Reason
	content := commits.Find(assigned, machine, c.head.Accepted, func(id string) *manifest.Repo {
		repo, problem := c.repo(id)
		why = problem
		if repo != nil {
			why = record.Reason{Code: record.OtherContent, Commit: id}
		}
		return repo
	})
	return content, why
}
