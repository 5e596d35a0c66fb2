package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"steward/internal/check"
	"steward/manifest/diag"
)

type checked struct {
	OK bool `json:"ok"`
	check.Result
}

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [DIR]",
		Short: "Validate a work tree, offline",
		Long: "Validate a work tree, offline. It prints every problem, and fails if any is an error.\n" +
			"To accept a warning, put a comment with its name above its line: # steward: allow NAME",
		Args: arguments(0, 1),
	}
	format := formatFlag(cmd, "github")
	env := cmd.Flags().String("env", "", "check only the environment of envs/`NAME`.yaml (default: none, and each of them)")
	strict := cmd.Flags().Bool("strict", false, "fail on warnings too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir := optional(args, ".")
		if err := checkFolder(dir); err != nil {
			return err
		}
		result := checked{Result: check.Tree(os.DirFS(dir), *env)}
		result.OK = len(result.Problems) == 0 || !*strict && len(result.Problems.Errors()) == 0
		err := show(cmd, format, result, func(p *printer, c checked) {
			for _, problem := range c.Problems {
				if format.value == "github" {
					p.line(plain, "%s", annotation(dir, problem))
				} else {
					printProblem(p, problem)
				}
			}
			printHowToSilence(p, c.Problems)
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
	switch {
	case c.OK:
		p.line(good, "ok: %s, %s, %s", count(c.Units, "unit", "units"), count(c.Machines, "machine", "machines"), warnings)
	case errs == 0:
		p.line(bad, "%s, which --strict does not allow", warnings)
	default:
		p.line(bad, "%s, %s", count(errs, "error", "errors"), warnings)
	}
}

// printHowToSilence shows the comment for the first warning that is silenced by one.
func printHowToSilence(p *printer, problems diag.Problems) {
	i := slices.IndexFunc(problems, func(problem diag.Problem) bool {
		return problem.Name != diag.UnreadFile && slices.Contains(diag.SilenceableNames(), string(problem.Name))
	})
	if i >= 0 {
		p.line(plain, "to accept a warning, put its name in a comment above its line (for a .tmpl file, above Files=): # steward: allow %s", problems[i].Name)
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
	place := "file=" + annotationProperty.Replace(filepath.ToSlash(filepath.Join(dir, problem.Path)))
	if problem.Line > 0 {
		place += fmt.Sprint(",line=", problem.Line)
	}
	text := problem.NamedMessage()
	if problem.Hint != "" {
		text += "\nhint: " + problem.Hint
	}
	return fmt.Sprintf("::%s %s::%s", level, place, annotationText.Replace(text))
}
