package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"steward/gitsync"
	"steward/internal/api"
	"steward/internal/commits"
	"steward/internal/preview"
	"steward/internal/record"
	"steward/internal/view"
	"steward/manifest"
)

type planOptions struct {
	base, env                 string
	live, strict, withoutEtcd bool
	failOnHold                bool
	without                   []string
	daemon                    *remote
}

func planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan [DIR]",
		Short: "Show what would run where, and what would change",
		Example: "  stewardd plan --base origin/main --format markdown\n" +
			"  stewardd plan --live\n" +
			"  stewardd plan --without zone=a --strict",
		Args: arguments(0, 1),
	}
	var o planOptions
	cmd.Flags().StringVar(&o.base, "base", "", "compare with this `revision`")
	cmd.Flags().StringVar(&o.env, "env", "", "apply the presets of envs/`NAME`.yaml, and leave out the machines of other environments (default with --live: the cluster's)")
	cmd.Flags().BoolVar(&o.live, "live", false, "start from the running cluster")
	cmd.Flags().StringArrayVar(&o.without, "without", nil, "lose a machine, or those that match: `MACHINE|k=v`")
	cmd.Flags().BoolVar(&o.withoutEtcd, "without-etcd", false, "list what would stop if etcd were lost")
	cmd.Flags().BoolVar(&o.strict, "strict", false, "fail if anything is unplaced, or if the commit would be held")
	cmd.Flags().BoolVar(&o.failOnHold, "fail-on-hold", false, "fail if the commit would be held")
	cmd.MarkFlagsMutuallyExclusive("base", "live")
	o.daemon = remoteFlag(cmd)
	format := formatFlag(cmd, "markdown")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		plan, err := o.preview(cmd, optional(args, "."))
		if err != nil {
			return err
		}
		if format.value == "markdown" {
			_, err = io.WriteString(cmd.OutOrStdout(), plan.Markdown())
		} else {
			err = show(cmd, format, plan, printPlan)
		}
		if err != nil {
			return err
		}
		return o.failure(plan)
	}
	return cmd
}

// failure says why the flags make a plan fail. It is nil if they do not.
func (o planOptions) failure(plan preview.Preview) error {
	switch {
	case o.strict && len(plan.Unplaced) > 0:
		return fmt.Errorf("%s unplaced", count(len(plan.Unplaced), "unit is", "units are"))
	case (o.strict || o.failOnHold) && plan.Hold != "":
		return errors.New("this commit would be held")
	}
	return nil
}

func (o planOptions) preview(cmd *cobra.Command, dir string) (preview.Preview, error) {
	if err := checkFolder(dir); err != nil {
		return preview.Preview{}, err
	}
	var scenario preview.Scenario
	var err error
	if o.live {
		scenario, err = o.liveScenario(cmd, dir)
	} else {
		scenario, err = o.offlineScenario(dir)
	}
	if err != nil {
		return preview.Preview{}, err
	}
	for _, which := range o.without {
		if err := scenario.Without(which); err != nil {
			return preview.Preview{}, fmt.Errorf("--without: %w", err)
		}
	}
	plan, err := scenario.Preview()
	if o.withoutEtcd {
		plan = scenario.WithoutEtcd(plan)
	}
	return plan, err
}

// loadValid reads a tree that a cluster would accept after a commit with the given excuses.
func loadValid(tree fs.FS, env string, excuses manifest.Excuses) (*manifest.Repo, error) {
	repo, problems := manifest.Load(tree, env)
	if repo != nil {
		problems = repo.Objections(excuses)
	}
	if len(problems.Errors()) > 0 {
		return nil, errors.New("this tree would be rejected:\n" + problems.Errors().String())
	}
	return repo, nil
}

func (o planOptions) offlineScenario(dir string) (preview.Scenario, error) {
	base, baseID, err := o.loadBase(dir)
	if err != nil {
		return preview.Scenario{}, fmt.Errorf("--base: %w", err)
	}
	next, err := loadValid(os.DirFS(dir), o.env, base.Excuses())
	switch {
	case err != nil:
		return preview.Scenario{}, err
	case o.base == "" && len(o.without) > 0:
		return preview.Offline(next, next), nil
	case o.base == "":
		return preview.Offline(nil, next), nil
	}
	scenario := preview.Offline(base, next)
	scenario.ApprovesRemoval = approvesRemoval(dir, baseID)
	if base == nil {
		scenario.Assumptions = append(scenario.Assumptions, fmt.Sprintf("nothing runs yet, since %s is no valid steward repository", o.base))
	}
	return scenario, nil
}

// loadBase reads the commit that --base names. The repository is nil without the flag, and if that commit has no
// valid one: a pull request may be the one that adds the folder, or mends a rejected commit.
func (o planOptions) loadBase(dir string) (base *manifest.Repo, id string, err error) {
	if o.base == "" {
		return nil, "", nil
	}
	snapshot, err := gitsync.At(dir, o.base)
	if errors.Is(err, gitsync.ErrNoPath) {
		return nil, "", nil
	}
	if err != nil {
		return nil, "", err
	}
	base, _ = manifest.Load(snapshot, o.env)
	return base, snapshot.Commit, snapshot.Err()
}

func (o planOptions) liveScenario(cmd *cobra.Command, dir string) (preview.Scenario, error) {
	live, err := get[api.Live](cmd, o.daemon, "/v1/state")
	if err != nil {
		return preview.Scenario{}, err
	}
	env := cmp.Or(o.env, live.Head.Source.Env)
	now := time.Now()
	next, err := loadValid(os.DirFS(dir), env, live.Excuses)
	return preview.Scenario{
		Cluster: view.Cluster(live.State, next, now), Baseline: live.Baseline, Now: now, ApprovesRemoval: approvesRemoval(dir, live.Head.Accepted),
		Contents: func(copies []record.CopyID) ([]*manifest.Content, error) {
			client, err := o.daemon.client()
			if err != nil {
				return nil, err
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), callTimeout)
			defer cancel()
			return client.Contents(ctx, copies)
		},
	}, err
}

// approvesRemoval reports whether a commit that the checkout adds to base has the trailer. It will then
// cover the changes that are not committed yet too, if they are pushed with it.
func approvesRemoval(dir, base string) bool {
	head, err := gitsync.At(dir, "HEAD")
	if err != nil {
		return false
	}
	log, _ := head.LogSince(base) // A history that cannot be read approves nothing.
	return commits.LogOf(log).ApprovesRemoval()
}

var actionTones = map[preview.Action]tone{preview.Start: good, preview.Install: good, preview.Stop: bad, preview.Move: warning, preview.Restart: warning, preview.Reload: warning}

func printPlan(p *printer, plan preview.Preview) {
	p.line(strong, "%s", plan.Summary())
	if plan.Hold != "" {
		p.gap()
		p.line(bad, "this commit would be held: %s", plan.Hold)
	}
	if len(plan.Unplaced) > 0 {
		p.gap()
	}
	for _, u := range plan.Unplaced {
		p.line(bad, "unplaced: %s: %s", u.Unit, u.Reason)
	}
	printUnitEdits(p, plan.ShownUnits())
	printOrder(p, plan.Order)
	for machine, changes := range plan.ByMachine() {
		p.gap()
		p.line(strong, "%s", machine)
		width := 0
		for _, c := range changes {
			width = max(width, len(c.Unit))
		}
		for _, c := range changes {
			p.line(actionTones[c.Action], "%s", strings.TrimRight(fmt.Sprintf("  %-8s %-*s  %s", c.Action, width, c.Unit, c.Detail()), " "))
			printDiff(p, c.Diff)
		}
	}
	if len(plan.Notes)+len(plan.Warnings)+len(plan.Assumptions) > 0 {
		p.gap()
	}
	for _, n := range plan.Notes {
		p.line(warning, "note: %s: %s", n.Unit, n.Reason)
	}
	for _, w := range plan.Warnings {
		printProblem(p, w)
	}
	for _, a := range plan.Assumptions {
		p.line(plain, "assumed: %s", a)
	}
}

func printOrder(p *printer, stages []preview.Stage) {
	if len(stages) == 0 {
		return
	}
	p.gap()
	p.line(strong, "order")
	width := 0
	for _, s := range stages {
		width = max(width, len(s.Unit))
	}
	for _, s := range stages {
		p.line(plain, "%s", strings.TrimRight(fmt.Sprintf("  %-8d %-*s  %s", s.Step, width, s.Unit, s.Detail()), " "))
	}
}

var editTones = map[preview.Edit]tone{preview.Added: good, preview.Changed: warning, preview.Removed: bad}

func printUnitEdits(p *printer, units []preview.UnitEdit) {
	if len(units) == 0 {
		return
	}
	p.gap()
	p.line(strong, "units")
	width := 0
	for _, u := range units {
		width = max(width, len(u.Unit))
	}
	for _, u := range units {
		p.line(editTones[u.Edit], "%s", strings.TrimRight(fmt.Sprintf("  %-8s %-*s  %s", u.Edit, width, u.Unit, u.Detail), " "))
		printDiff(p, u.Diff)
	}
}

func printDiff(p *printer, diff string) {
	for line := range strings.Lines(diff) {
		p.line(map[byte]tone{'+': good, '-': bad}[line[0]], "             %s", strings.TrimSuffix(line, "\n"))
	}
}
