package executor

import (
	"cmp"

	"steward/internal/install"
	"steward/manifest"
)

// takeRestart notes the goal's Restart. A higher one makes the present run count as outdated.
func (f facts) takeRestart(s step) step {
	p := &s.progress
	if f.want.Restart > p.Restart {
		p.Ran, p.Failures = "", 0
		p.Tried, p.Finished, p.Skipped = false, false, false
		s.retries.forgive()
	}
	p.Restart = f.want.Restart
	return s
}

// content returns the wanted content, with what only systemd knows of it on this machine.
func (f facts) content() *manifest.Content {
	c := *f.want.Content
	c.Timed = f.unit.timed()
	return &c
}

// update installs what differs from the record, if anything does, and notes what the run will owe.
func (f facts) update(s step) step {
	w, r, p := f.want, f.record, &s.progress
	if r.Content.Hash != w.Content.Hash {
		p.Failures = 0
	}
	shipped := !install.SameFiles(r.Shipped, w.Shipped)
	if shipped && manifest.DiffTemplates(*f.content()) != manifest.EffectNextRun {
		p.Refresh, p.Finished, p.Skipped = true, false, false
		p.Tried = p.Tried && !f.unit.down()
		s.retries.forgive()
	}
	switch {
	case r.Content.Version != w.Content.Version:
		return f.upgrade(s).do(doInstall, "it changed")
	case shipped:
		return s.do(doInstall, "its templates give another result")
	case r.Content.Hash != w.Content.Hash || r.Generated != w.generated:
		return s.do(doInstall, "what steward adds to it changed")
	case !f.intact:
		return s.do(doInstall, "its files were edited, masked or deleted")
	}
	return s
}

// upgrade applies the effect of a new version. A run that is not to be restarted counts as the new version's from here on.
func (f facts) upgrade(s step) step {
	c, u, p := f.content(), f.unit, &s.progress
	effect := manifest.DiffRun(*f.record.Content, *c)
	p.Tried, p.Refreshing = false, false
	if effect != manifest.EffectNextRun {
		p.Finished, p.Skipped = false, false
	}
	stays := effect == manifest.EffectReload || effect == manifest.EffectNextRun && !c.IsTriggeredJob()
	if stays && !u.down() && !u.restarting() && p.Ran == f.record.Content.Version {
		p.Ran, s.retries.crashes = c.Version, u.crashes
		p.Refresh = p.Refresh || effect == manifest.EffectReload
	}
	return s
}

// trackRefresh sees whether a refresh has ended, or is no longer needed.
func (f facts) trackRefresh(s step) step {
	u, p := f.unit, &s.progress
	switch {
	case (p.Refresh || p.Refreshing) && f.content().IsTriggeredJob():
		p.Refresh, p.Refreshing = false, false
	case u.idle() || u.restarting():
		// The next run reads the new files. A oneshot that may have read the old ones gets one.
		if p.Refresh && u.runsOnce {
			p.Tried = false
		}
		p.Refresh, p.Refreshing, s.retries.unrefreshed = false, false, false
	case !p.Refreshing || !u.steady():
	case cmp.Or(u.reloadResult, "success") != "success" && !p.Refresh:
		p.Refresh, p.Refreshing, s.retries.unrefreshed = true, false, true
		s.fail("its reload failed with result "+u.reloadResult, f.now)
	default:
		if p.Refreshing = false; s.retries.unrefreshed {
			s.retries.forgive()
		}
	}
	return s
}

// refresh has a run load its new files. It waits for a job under way, which a new one would merge with.
func (f facts) refresh(s step) step {
	switch {
	case f.hold() != "":
		return s.is(Blocked, f.hold())
	case !f.unit.steady():
		return f.underWay(s)
	}
	return f.whenDue(f.underWay(s), doRefresh, "its files changed")
}
