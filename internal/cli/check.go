package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"steward/manifest"
	"steward/manifest/diag"
	"steward/planner/place"
)

type checked struct {
	OK       bool          `json:"ok"`
	Problems diag.Problems `json:"problems"`
	Units    int           `json:"units"`
	Machines int           `json:"machines"`
}

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [DIR]",
		Short: "Validate a work tree, offline",
		Long:  "Validate a work tree, offline. It prints every problem, and fails if any is an error.",
		Args:  arguments(0, 1),
	}
	format := formatFlag(cmd, "github")
	env := cmd.Flags().String("env", "", "check only the environment of envs/`NAME`.yaml (default: none, and each of them)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir := optional(args, ".")
		if err := checkFolder(dir); err != nil {
			return err
		}
		result := check(dir, *env)
		err := show(cmd, format, result, func(p *printer, c checked) {
			for _, problem := range c.Problems {
				if format.value == "github" {
					p.line(plain, "%s", annotation(dir, problem))
				} else {
					printProblem(p, problem)
				}
			}
			printVerdict(p, c)
		})
		if err == nil && !result.OK {
			return errShown
		}
		return err
	}
	return cmd
}

func checkFolder(dir string) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a folder; give the folder that holds units/ or steward.yaml", dir)
	}
	return nil
}

// check reads the tree once for each environment, since a cluster that runs any of them must accept it.
func check(dir, env string) checked {
	repo, problems := loadAndLint(dir, env)
	result := checked{Problems: append(diag.Problems{}, problems...)}
	if repo != nil {
		result.Units = len(repo.Units)
		result.Machines = len(repo.Hosts())
	}
	if repo != nil && env == "" {
		for _, name := range repo.Envs() {
			_, more := loadAndLint(dir, name)
			for _, problem := range more {
				if !slices.Contains(problems, problem) {
					problem.Message += " (with --env " + name + ")"
					result.Problems = append(result.Problems, problem)
				}
			}
		}
	}
	result.OK = len(result.Problems.Errors()) == 0
	return result
}

func loadAndLint(dir, env string) (*manifest.Repo, diag.Problems) {
	repo, problems := manifest.Load(os.DirFS(dir), env)
	if repo != nil {
		problems = append(problems, place.Lint(repo.Units, place.Offline(repo))...)
	}
	return repo, problems
}

func printProblem(p *printer, problem diag.Problem) {
	if problem.Warning {
		p.line(warning, "%s", problem)
	} else {
		p.line(bad, "%s", problem)
	}
}

func printVerdict(p *printer, c checked) {
	errs := len(c.Problems.Errors())
	warnings := count(len(c.Problems)-errs, "warning", "warnings")
	if c.OK {
		p.line(good, "ok: %s, %s, %s", count(c.Units, "unit", "units"), count(c.Machines, "machine", "machines"), warnings)
	} else {
		p.line(bad, "%s, %s", count(errs, "error", "errors"), warnings)
	}
}

var (
	annotationText     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	annotationProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// annotation is a GitHub Actions workflow command, with the path as seen from the working directory.
func annotation(dir string, problem diag.Problem) string {
	level := "error"
	if problem.Warning {
		level = "warning"
	}
	place := "file=" + annotationProperty.Replace(filepath.Join(dir, problem.Path))
	if problem.Line > 0 {
		place += fmt.Sprint(",line=", problem.Line)
	}
	text := problem.Message
	if problem.Hint != "" {
		text += "\nhint: " + problem.Hint
	}
	return fmt.Sprintf("::%s %s::%s", level, place, annotationText.Replace(text))
}
