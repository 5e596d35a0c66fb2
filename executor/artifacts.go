package executor

import (
	"context"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"steward/executor/artifact"
	"steward/executor/install"
	"steward/internal/record"
	"steward/internal/wake"
	"steward/manifest"
)

// ArtifactGoal says which artifacts the machine needs, beside those of a goal's copies and candidates.
type ArtifactGoal struct {
	// Ahead has, by label, those to fetch for a version or a copy that the machine may be given.
	Ahead map[string]manifest.Artifacts
	// Standby are those of earlier versions that may fail over to the machine. They are fetched, and not reported.
	Standby manifest.Artifacts
	// Keep stays if it is there, as for a rollback.
	Keep manifest.Artifacts
	// Complete says that no others are needed, so that they may be freed.
	Complete bool
}

// Mount is an artifact's place in the cache, and the path at which a copy sees it.
type Mount struct{ Source, Path string }

// startCache runs the cache of artifacts until stop is called.
func (l *loop) startCache(ctx context.Context) (stop func(), err error) {
	if l.artifactDir, err = filepath.Abs(filepath.Join(l.options.StateDir, "artifacts")); err != nil {
		return nil, err
	}
	decrypt := func(token manifest.Secret) (string, error) { return install.DecryptToken(token, l.options.AgeIdentity) }
	l.artifactsChanged = wake.NewSignal()
	l.artifacts = artifact.NewCache(l.artifactDir, l.log, decrypt, l.artifactsChanged)
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { l.artifacts.Run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}, nil
}

// wantArtifacts tells the cache what the goal and the installed copies need.
func (l *loop) wantArtifacts() {
	goal := l.current.Artifacts
	wants := artifact.Wants{Keep: slices.Clone(goal.Keep), Complete: goal.Complete}
	// These come first, since theirs are the latest tokens.
	for _, label := range slices.Sorted(maps.Keys(goal.Ahead)) {
		wants.Fetch = append(wants.Fetch, goal.Ahead[label].Native()...)
	}
	for _, c := range slices.Concat(l.current.Copies, l.current.Candidates) {
		if c.Content != nil {
			wants.Fetch = append(wants.Fetch, c.Content.Artifacts.Native()...)
		}
	}
	wants.Fetch = append(wants.Fetch, goal.Standby.Native()...)
	records := l.store.Records()
	for _, name := range slices.Sorted(maps.Keys(records)) {
		wants.Keep = append(wants.Keep, records[name].Content.Artifacts.Native()...)
	}
	l.artifacts.Want(wants)
}

// checkArtifacts says why the machine cannot give a copy some artifacts now. A failure outweighs a download under way.
func (l *loop) checkArtifacts(all manifest.Artifacts) record.Reason {
	own, unserved := all.For(runtime.GOARCH)
	if unserved != "" {
		return record.Reason{Code: record.NoArtifactForArch, Names: []string{unserved}, Value: runtime.GOARCH}
	}
	var underWay record.Reason
	for _, a := range own {
		state := l.artifacts.State(a)
		if a.IsOnHost() {
			state = l.checkMountPoint(a).Or(state)
		}
		if !state.IsZero() && !state.IsPreparing() {
			return state
		}
		underWay = underWay.Or(state)
	}
	return underWay
}

// checkMountPoint says why an artifact cannot be mounted. It names the copy whose mount point is in the way, if one is.
func (l *loop) checkMountPoint(a manifest.Artifact) record.Reason {
	obstacle := artifact.CheckMountPoint(a)
	if obstacle.IsZero() {
		return obstacle
	}
	records := l.store.Records()
	for _, name := range slices.Sorted(maps.Keys(records)) {
		for _, installed := range records[name].Content.Artifacts.OnHost() {
			if artifact.Clash(a, installed) {
				return record.Reason{Code: record.DestinationInUse, Names: []string{a.Path}, Unit: name, Value: installed.Path}
			}
		}
	}
	return obstacle
}

// prepareArtifacts is checkArtifacts for a copy of the goal, which also gets its mount points.
func (l *loop) prepareArtifacts(c Copy) record.Reason {
	if c.Content == nil {
		return record.Reason{}
	}
	obstacle := l.checkArtifacts(c.Content.Artifacts)
	for _, a := range c.Content.Artifacts.OnHost() {
		if obstacle.IsZero() {
			obstacle = artifact.MakeMountPoint(a)
		}
	}
	return obstacle
}

// lackingAhead is for [Status.LacksAhead].
func (l *loop) lackingAhead() map[string]record.Reason {
	lacking := map[string]record.Reason{}
	for label, artifacts := range l.current.Artifacts.Ahead {
		if reason := l.checkArtifacts(artifacts); !reason.IsZero() {
			lacking[label] = reason
		}
	}
	return lacking
}

// mountsOf lists the artifacts that a copy's installed content sees.
func (l *loop) mountsOf(e *entry) []Mount {
	r := l.record(e)
	if r == nil {
		return nil
	}
	var mounts []Mount
	for _, a := range r.Content.Artifacts.OnHost() {
		mounts = append(mounts, Mount{artifact.Source(l.artifactDir, a), a.Path})
	}
	return mounts
}
