package agent

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"steward/internal/commits"
	"steward/manifest"
	"steward/planner"
)

// resolution is the outcome of looking for an assignment's content.
type resolution struct {
	of resolutionKey
	// complete means that looking again would find nothing more.
	complete bool
	// missing says, for each unit whose content is not to be had, why.
	missing map[string]string
	foreign []string
	problem string
}

type resolutionKey struct {
	epoch, serial int64
	accepted      string
}

// resolve finds the content of each assigned copy: on disk, or else in this machine's own clone,
// where it must give the hash that the leader got. It asks the fetcher for the commits that it lacks.
func (l *loop) resolve() {
	assignment := l.held.Assignment
	key := resolutionKey{assignment.Epoch, assignment.Serial, l.head.Accepted}
	if l.resolved.of == key && l.resolved.complete {
		return
	}
	search := search{
		content: l.Content, failed: l.fetcher.failed.Get(), mismatch: l.head.Mismatch(l.Machine.Source),
		machine: manifest.Machine{Name: l.Name, ID: l.Machine.ID, Metadata: assignment.Metadata}, lacking: map[string]bool{},
	}
	next := resolution{of: key, missing: map[string]string{}}
	var repo *manifest.Repo
	if l.head.Accepted != "" {
		repo, next.problem = search.repo(l.head.Accepted)
	}
	if next.foreign = l.resolved.foreign; repo != nil && repo != l.repo {
		l.repo, l.scanned = repo, time.Time{}
	}

	last, waiting := map[string]string{}, false
	contents, keep := map[string]*manifest.Content{}, map[string]bool{l.held.Commit: true}
	for _, c := range assignment.Copies {
		if !wantsContent(c) {
			continue
		}
		keep[c.Commit] = true
		if good := c.Previous; good != nil { // so that a rollback needs neither Git nor the clone
			if keep[good.Commit] = true; l.held.Contents[good.Hash] != nil {
				contents[good.Hash] = l.held.Contents[good.Hash]
			}
		}
		if content := l.held.Contents[c.Hash]; content != nil {
			contents[c.Hash] = content
		} else if content, why := search.find(c, l.head.Accepted); content != nil {
			contents[c.Hash], l.unsaved = content, true
		} else if waiting = true; why != "" {
			next.missing[c.Unit] = why
		}
		if hash := l.held.Last[c.Unit]; c.Phase == planner.Run && contents[c.Hash] != nil {
			last[c.Unit] = c.Hash
		} else if c.Phase == planner.Run && l.held.Contents[hash] != nil {
			last[c.Unit], contents[hash] = hash, l.held.Contents[hash]
		}
	}
	// Even a rejection may not last: the signer's key can be added to this host's list.
	if next.complete = len(search.lacking)+len(next.missing) == 0 && next.problem == ""; !next.complete {
		l.retry = time.After(retryEvery)
	}
	l.held.Contents, l.held.Last, l.resolved = contents, last, next
	need := fetchNeed{ids: slices.Sorted(maps.Keys(search.lacking))}
	if !waiting { // nothing of its own waits for the commit
		need.within = l.head.Spread
	}
	l.fetcher.want(need)
	if delete(keep, ""); len(keep) > 0 {
		l.Content.Keep(slices.Sorted(maps.Keys(keep))...)
	}
}

// search is one look through the clone.
type search struct {
	content  Content
	machine  manifest.Machine
	failed   map[string]string
	mismatch error
	lacking  map[string]bool
}

// repo reads a commit. If it cannot, it says why, or says nothing while a first fetch is under way.
func (s search) repo(id string) (*manifest.Repo, string) {
	if s.mismatch != nil {
		return nil, s.mismatch.Error()
	}
	if !s.lacking[id] {
		commit, err := s.content.Load(id)
		if err == nil && commit.Repo == nil {
			return nil, fmt.Sprintf("this machine rejects commit %s: %s", commits.Short(id), commit.Problems[0])
		} else if err == nil {
			return commit.Repo, ""
		}
	}
	s.lacking[id] = true
	return nil, s.failed[id]
}

// find renders a copy, or says why the last commit that it tried would not do.
func (s search) find(c planner.Copy, accepted string) (content *manifest.Content, why string) {
	content = commits.Find(c, s.machine, accepted, func(id string) (repo *manifest.Repo) {
		if repo, why = s.repo(id); repo != nil {
			why = fmt.Sprintf("commit %s gives this machine other content than the leader expects; check that both run the same stewardd", commits.Short(id))
		}
		return repo
	})
	return content, why
}

// wantsContent reports whether the machine needs a copy's content.
func wantsContent(c planner.Copy) bool { return c.Phase == planner.Run || c.Phase == planner.Prepare }
