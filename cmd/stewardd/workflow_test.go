package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
)

// TestExampleWorkflow runs the workflow's own commands on pull requests to the example repository.
func TestExampleWorkflow(t *testing.T) {
	data, err := os.ReadFile("../../examples/repo/.github/workflows/steward.yml")
	if err != nil {
		t.Fatal(err)
	}
	var workflow struct {
		Defaults struct{ Run struct{ Shell string } }
		Jobs     map[string]struct{ Steps []struct{ Name, Run string } }
	}
	if err := yaml.Unmarshal(data, &workflow); err != nil {
		t.Fatal(err)
	}
	job := workflow.Jobs["plan"]
	if workflow.Defaults.Run.Shell != "bash" {
		t.Fatal(`GitHub sets pipefail only for "shell: bash"`)
	}

	const removal = "git rm -q units/app@.service units/cleanup.* units/scheduler.service units/frontend.service steward.yaml roles/* envs/*; sed -i '/^units:/,$d' machines/*"
	for name, c := range map[string]struct{ base, edit, message, fails, summary string }{
		"a harmless edit":      {edit: "printf '[Service]\\nNice=1\\n' >>units/agent.service", summary: "+Nice=1"},
		"a warning":            {edit: "printf '[Service]\\nNise=1\\n' >>units/agent.service", fails: "Check"},
		"a mass removal":       {edit: removal, fails: "Plan", summary: "would be held"},
		"an approved one":      {edit: removal, message: "Steward-Approve: removal", summary: "**removed**"},
		"one without machines": {base: "sed -i '/^units:/,$d' machines/*; git mv machines .machines", edit: strings.Split(removal, ";")[0], fails: "Plan", summary: "would be held"},
		"a unit with no place": {edit: "printf '[X-Steward]\\n# steward: allow no-machine\\nResources=gpu=1\\n' >>units/scheduler.service", fails: "Plan", summary: "would be held"},
	} {
		t.Run(name, func(t *testing.T) {
			repo, temp := t.TempDir(), t.TempDir()
			if err := os.CopyFS(repo, os.DirFS("../../examples/repo")); err != nil {
				t.Fatal(err)
			}
			summaryPath := filepath.Join(temp, "summary")
			run := func(script string) ([]byte, error) {
				cmd := exec.Command("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script)
				cmd.Dir = repo
				cmd.Env = append(os.Environ(), "RUNNER_TEMP="+temp, "GITHUB_STEP_SUMMARY="+summaryPath, "MESSAGE="+c.message,
					"GORACE=atexit_sleep_ms=0", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null")
				return cmd.CombinedOutput()
			}
			// A pull request is checked out as a merge on top of its commits, and of those that the branch has had since.
			if out, err := run(strings.Join([]string{
				"git init -q -b main", "git config user.name test", "git config user.email test@example.com", "git add .", c.base,
				"git add .", "git commit -qm Start", "git checkout -qb change", c.edit, `git commit -qam Change -m "$MESSAGE"`,
				"git checkout -q main", "printf '[Service]\\nExecStart=/bin/sleep 9\\n' >units/later.service; git add .; git commit -qm Later",
				"git merge -q --no-ff -m Merge change",
			}, "\n")); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			failed, output := "", ""
			for _, step := range job.Steps {
				if failed != "" || !strings.HasPrefix(step.Run, "stewardd ") {
					continue
				}
				out, err := run(step.Run)
				output += string(out)
				if err != nil {
					failed = step.Name
				}
			}
			summary, _ := os.ReadFile(summaryPath) // There is none if the check failed.
			if failed != c.fails || !strings.Contains(string(summary), c.summary) || strings.Contains(string(summary), "sleep 9") {
				t.Errorf("the step that failed is %q, want %q:\n%s\n%s", failed, c.fails, output, summary)
			}
		})
	}
}
