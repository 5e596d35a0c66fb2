package sim

import (
	"cmp"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/internal/sim/worktree"
)

// draft is a commit that has not been pushed.
type draft struct {
	*commit
	message string
}

// draw makes an edit to the work tree, and tries again until that has changed it and left it valid.
func (w *world) draw(edit func() string) draft {
	for before := w.author.Clone(); ; w.author.Tree = before.Clone() {
		message := edit()
		if len(before.Diff(w.author.Tree)) == 0 {
			edit = w.anyEdit
		} else if c := read(w.author.Tree); c.Repo != nil && len(c.Rejections(nil)) == 0 {
			return draft{c, message}
		}
	}
}

// anyEdit changes one key, or now and then several. It is bad at the seed's rate.
func (w *world) anyEdit() string {
	var messages []string
	for range pick(w, 1, 1, 1, 1, 2, 3) {
		messages = append(messages, w.author.Edit(w.quality()))
	}
	return strings.Join(messages, "; ")
}

func (w *world) quality() worktree.Quality {
	if w.chance(w.badEdits) {
		return worktree.Bad
	}
	return worktree.Good
}

// checkout takes the work tree back to a commit's, or to that of its nearest valid ancestor.
func (w *world) checkout(c *commit) {
	for c.Repo == nil {
		c = c.parents[0]
	}
	w.author.Tree = c.tree.Clone()
}

// revert draws the commit that undoes the tip.
func (w *world) revert() draft {
	if tip := w.git.tip(); len(tip.parents) > 0 {
		w.checkout(tip.parents[0])
	}
	return draft{mustRead(w.author.Tree), "revert"}
}

// commit puts a draft on the branch, on top of the tip.
func (w *world) commit(d draft) { w.commitOn(d, w.git.tip()) }

func (w *world) commitOn(d draft, parents ...*commit) {
	if w.futuristic {
		d.Needs = d.Needs.With(futureOption)
	}
	if len(w.git.commits) > 0 {
		w.noteEdits(w.git.tip().tree.Diff(d.tree), slices.Concat(w.git.tip().families, d.families))
	}
	w.git.add(d.commit, d.message, parents...)
	w.commits++
	w.command("pushes %.7s: %q", d.ID, d.message)
}

// noteEdits notes the families that may restart because some keys have changed.
func (w *world) noteEdits(keys []worktree.Key, families []worktree.Family) {
	round := w.history.Round()
	for _, f := range families {
		if slices.ContainsFunc(keys, func(key worktree.Key) bool { return key.Reaches(f.Name) }) {
			round.Edited = append(round.Edited, f.Name)
		}
	}
}

// merge puts a draft on a side branch, and merges that. Only the side branch has the draft's message.
func (w *world) merge(d draft) {
	trunk := w.git.tip()
	w.commit(d)
	merged := *d.commit
	merged.Commit = new(*d.Commit)
	w.commitOn(draft{&merged, "merge"}, trunk, d.commit)
}

// amend replaces the tip with a draft, as a force-push does.
func (w *world) amend(d draft) {
	d.message = "amended: " + d.message
	w.commitOn(d, w.git.tip().parents...)
}

// publish puts a draft on the branch in one of the ways that people have. Some drafts get the trailer.
func (w *world) publish(d draft) {
	if w.chance(10) {
		d.message += approval
	}
	switch way := w.random.IntN(100); {
	case way < 10:
		w.merge(d)
	case way < 18 && len(w.git.tip().parents) > 0:
		w.amend(d)
	case way < 24 && d.Repo != nil:
		w.commit(d)
		w.commit(w.draw(w.author.Comment))
	default:
		w.commit(d)
	}
}

// sync has the leader fetch, as a webhook does.
func (w *world) sync() {
	w.ask(func(intent *record.Intent) { intent.Sync = max(intent.Sync, w.store.state.Head.Synced) + 1 })
}

// push publishes a draft. Sometimes the leader learns of it only at its next poll.
func (w *world) push(d draft) {
	w.publish(d)
	if w.chance(70) {
		w.sync()
	}
}

// addUnit sometimes gives the new unit a name that one host has a unit of.
func (w *world) addUnit() string {
	message := w.author.AddUnit()
	name, added := strings.CutPrefix(message, "add ")
	if h := pick(w, w.hosts...); added && slices.Contains([]worktree.Kind{worktree.Global, worktree.Job}, worktree.KindOf(name)) {
		h.foreign = append(h.foreign, name)
	}
	return message
}

func (w *world) slip() draft { return draft{read(w.author.Slip()), "a slip"} }

// pushing turns an edit into an action.
func pushing(edit func(*world) string) action {
	return func(w *world) { w.push(w.draw(func() string { return edit(w) })) }
}

var (
	pushAnything  = pushing((*world).anyEdit)
	pushEdit      = pushing(func(w *world) string { return w.author.EditUnit(worktree.Good) })
	pushBadEdit   = pushing(func(w *world) string { return w.author.EditUnit(worktree.Bad) })
	pushPlacement = pushing(func(w *world) string { return w.author.Place() })
	pushAddition  = pushing((*world).addUnit)
	pushRemoval   = pushing(func(w *world) string { return w.author.RemoveUnits() })
	pushDrain     = pushing(func(w *world) string { return w.author.DrainHost(w.victim().name) })
)

func pushComment(w *world) {
	w.commit(w.draw(w.author.Comment))
	w.sync()
}

// pushInvalid pushes one invalid commit. The next commit mends it.
func pushInvalid(w *world) {
	w.commit(w.slip())
	w.sync()
}

func pushRevert(w *world) { w.push(w.revert()) }

func pushFuture(w *world) {
	w.futuristic = !w.futuristic
	w.push(draft{mustRead(w.author.Tree), "use a new option, or stop using it"})
}

// accepted is the commit that the cluster runs.
func (w *world) accepted() *commit {
	return w.git.at(cmp.Or(w.store.state.Head.Accepted, w.git.commits[0].ID))
}
