package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"steward/internal/record"
	"steward/internal/sim/history"
	"steward/internal/sim/worktree"
	"steward/internal/words"
)

// rounds is how many rounds one seed plays.
const rounds = 16

// IsCalm reports whether a seed plays mostly releases, and few faults.
func IsCalm(seed uint64) bool { return seed%3 == 0 }

// Result is what came of one seed.
type Result struct {
	// Faults counts the faults that were dealt. Commands counts the operators' pushes and commands.
	Faults, Commands int
	// Commits counts the commits that were pushed. Judged counts those that came alone into a calm cluster,
	// so that their plan and their verdict were checked.
	Commits, Judged int
	// Elapsed is the simulated time.
	Elapsed time.Duration
	// Violation is the first broken promise, or nil.
	Violation error
}

// Add adds the counts of another result.
func (r *Result) Add(other Result) {
	r.Faults += other.Faults
	r.Commands += other.Commands
	r.Commits += other.Commits
	r.Judged += other.Judged
	r.Elapsed += other.Elapsed
}

// Run plays one seed. If trace is not nil, it gets a line for each thing that happens.
func Run(seed uint64, trace io.Writer) (result Result) {
	w := newWorld(seed, trace)
	defer func() {
		if cause := recover(); cause != nil {
			result.Violation = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
		result.Faults, result.Commands = w.faults, w.commands
		result.Commits, result.Judged = w.commits, w.history.Judged()
		result.Elapsed = w.elapsed
	}()
	w.begin()
	for round := 1; round <= rounds && w.history.Converged(); round++ {
		w.playRound()
	}
	w.noteLineages()
	return Result{Violation: w.history.Check()}
}

// world is one simulated cluster.
type world struct {
	clock
	random *rand.Rand
	// servers is how many of the first hosts run the store. With 0, it is external and any host can lead.
	servers int
	hosts   []*host
	store   *store
	git     *git
	author  *worktree.Author
	// programs has what each version of a unit does.
	programs map[string]program
	// futuristic says that commits use an option which only upgraded hosts know.
	futuristic bool
	// badEdits is the percentage of edits that are bad.
	badEdits int
	// calm says that most rounds are of releases.
	calm bool
	// weights has the rate of each of the storm's actions.
	weights []int

	// faultsEnd is when the last fault in force ends.
	faultsEnd time.Duration
	// planDelays counts the faults in force that hold back the leader's writes.
	planDelays int
	lastVictim *host
	backup     *backup
	// disksLost counts the hosts' disks that were replaced or have failed.
	disksLost int
	// succeeded has the name of each job that runs once, joined to the label of each version that has succeeded.
	succeeded map[string]bool
	// dueAt is the latest time at which the timers were due.
	dueAt time.Time
	// boots counts those of all hosts, and twins the clones that are running.
	boots, twins int
	// storeIDs is the highest ID that a store has had.
	storeIDs uint64

	history                   history.History
	faults, commands, commits int
	trace                     io.Writer
}

func newWorld(seed uint64, trace io.Writer) *world {
	w := &world{random: rand.New(rand.NewPCG(seed, 0)), trace: trace, storeIDs: 1, programs: map[string]program{}, calm: IsCalm(seed)}
	w.succeeded = map[string]bool{}
	w.servers = pick(w, 0, 0, 1, 3, 3)
	for i := range max(w.servers, 2) + w.random.IntN(4) {
		w.hosts = append(w.hosts, newHost(w, i))
	}
	w.store = newStore(w)
	w.git = &git{}
	var names []string
	for _, h := range w.hosts {
		names = append(names, h.name)
	}
	w.author = worktree.NewAuthor(w.random, names)
	w.badEdits = pick(w, 0, 15, 30, 50)
	// Each seed leaves out some actions and favours others, which finds more than one mix for all would.
	for range stormActions {
		w.weights = append(w.weights, pick(w, 0, 0, 1, 1, 2, 6))
	}
	w.weights[w.random.IntN(len(w.weights))]++
	return w
}

// logf notes something that has happened.
func (w *world) logf(who, format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%10.3f %-8s %s\n", w.elapsed.Seconds(), who, fmt.Sprintf(format, args...))
	}
}

// logEvents notes the events of a decision.
func (w *world) logEvents(who string, events []record.Event) {
	for _, e := range events {
		w.logf(who, "%s %s%s %s %s", e.Kind, e.Unit, e.Machine, words.Short(e.Commit), words.Sentence(e.Reason))
	}
}

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

// chance is true in that many cases of a hundred.
func (w *world) chance(percent int) bool { return w.random.IntN(100) < percent }

// between draws a time, to the millisecond.
func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.random.Int64N(int64(most-least)+1)).Truncate(time.Millisecond)
}

// moment draws the time that something quick takes.
func (w *world) moment() time.Duration { return w.between(time.Millisecond, 20*time.Millisecond) }
