package executor

import (
	"errors"
	"slices"
	"time"

	"steward/manifest"
)

// survey gathers what the goal must be worked out against. It decrypts what the copies
// need, so that one which cannot have its secrets is refused before anything of it changes.
func (l *loop) survey(copies []Copy) machine {
	m := machine{
		records: l.records.Records(), host: l.host, holders: l.records.Holders(),
		placed: l.records.Placed(), obstacles: map[string]string{},
	}
	l.events.watchShipped(m.holders)
	if l.taken == nil {
		return m
	}
	for _, c := range copies {
		var err error
		r := m.records[c.Name]
		if r != nil && len(r.Paths) > 0 {
			err = l.records.Decrypt(r.Content.Secrets, l.options.AgeIdentity)
		}
		if c.Content != nil {
			if err = l.records.CheckShipped(c.Shipped); err == nil {
				err = l.records.Decrypt(c.Content.Secrets, l.options.AgeIdentity)
			}
		}
		if err != nil {
			m.obstacles[c.Name] = err.Error()
			l.retryAt = time.Now().Add(troubleDelay)
		}
	}
	return m
}

// tidy gives back the paths and deletes the secrets that no copy needs any more.
// It comes after the installations, so that a path which passes from one copy to another is not restored in between.
func (l *loop) tidy() {
	if l.tidied {
		return
	}
	l.tidied = true
	var secrets []manifest.Secret
	for _, e := range l.sorted {
		if e.want != nil && e.want.installable() {
			secrets = append(secrets, e.want.Content.Secrets...)
		}
	}
	paths, err := l.records.GiveBack(func(name, path string) bool {
		e := l.entries[name]
		return e != nil && e.want != nil &&
			(e.want.Content == nil || slices.ContainsFunc(e.want.Shipped, func(f manifest.Shipped) bool { return f.Path == path }))
	})
	for _, path := range paths {
		l.log.Info("gave back path", "path", path, "reason", "no unit ships a file to it any more")
	}

	var failure string
	if err = errors.Join(err, l.records.PruneSecrets(secrets)); err != nil {
		failure, l.retryAt = err.Error(), time.Now().Add(troubleDelay)
	}
	if failure != "" && failure != l.untidy {
		l.log.Warn("cannot clear up after units; trying on", "error", err)
	}
	l.untidy = failure
}
