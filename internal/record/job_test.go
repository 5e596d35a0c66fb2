package record

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

func TestJobsMergeAlikeInAnyOrder(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		news := make([]Job, 12)
		for i := range news {
			run := JobRun{Version: fmt.Sprint(random.IntN(3)), Restart: random.Int64N(3), Succeeded: random.IntN(2) == 0}
			news[i] = Job{Runs: []JobRun{run}, Triggered: time.Unix(random.Int64N(100), 0)}
		}
		var forward, backward Job
		for i := range news {
			forward = forward.With(news[i])
			backward = backward.With(news[len(news)-1-i])
		}
		if !forward.With(backward).Equal(forward) || !backward.With(forward).Equal(backward) {
			t.Fatalf("seed %d: %v and %v differ", seed, forward, backward)
		}
	}
}

func TestOnlyTheOldestRunsAndFormerJobsAreForgotten(t *testing.T) {
	ranAt := func(i int) Job {
		return Job{Runs: []JobRun{{Version: fmt.Sprint(i), Succeeded: true, At: time.Unix(int64(i), 0)}}}
	}
	var job Job
	for i := range maxRuns + 1 {
		job = job.With(ranAt(i))
	}
	// A machine that still knows of a run must not bring it back, or the record would be written for ever.
	if len(job.Runs) != maxRuns || job.Run("0").Succeeded || !job.With(ranAt(0)).Equal(job) {
		t.Errorf("the runs are %v, want all but the first", job.Runs)
	}

	jobs := Jobs{}
	for i := range maxFormerJobs + 2 {
		jobs.Add(fmt.Sprint(i), ranAt(i))
	}
	jobs.Trim(func(unit string) bool { return unit == "0" })
	if len(jobs) != maxFormerJobs+1 || !jobs["1"].IsZero() {
		t.Errorf("%d jobs are left, want all but the oldest former one", len(jobs))
	}
}

func TestARunOfNoVersionIsNotRemembered(t *testing.T) {
	if job := (Job{}).With(Job{Runs: []JobRun{{Succeeded: true, Restart: 1}}}); !job.IsZero() {
		t.Errorf("got %+v", job)
	}
}

func TestARekeyHoldsForEveryVersionOfAJob(t *testing.T) {
	job := Job{}.With(Job{Runs: []JobRun{
		{Version: "one+a", Succeeded: true},
		{Version: "two+a", Succeeded: true},
		{Version: "two+b", Succeeded: true},
		{Version: "two+b", Succeeded: true, RekeyedFrom: "two+a"},
		{Version: "three+c", Succeeded: true, RekeyedFrom: "three+b"},
		{Version: "three+c", Succeeded: true, Restart: 1},
	}})
	for version, hasRun := range map[string]bool{"one+b": true, "one+c": true, "three+a": true, "one+d": false, "four+a": false, "one": false} {
		if run := job.Run(version); run.Succeeded != hasRun || hasRun && run.Version != version {
			t.Errorf("the run of %s is %+v", version, run)
		}
	}
}
