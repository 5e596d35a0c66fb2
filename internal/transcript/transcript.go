// Package transcript runs tests that are written as commented scripts with their output. Only tests import it.
//
//	# A comment says what the story shows.
//	lose b
//	wait 5s
//	----
//	what is decided after those commands, up to the next blank line
//
// Each package documents its commands in its own transcript_test.go. `go test -update` rewrites the
// output and leaves all else as it is. Read the diff: an output is a claim about what is right.
package transcript

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Scene is the world of one transcript.
type Scene interface {
	// Do carries out a command, and reports false if there is none by that name.
	Do(command string, args []string) bool
	// Decide has the code under test decide once, and describes the outcome.
	Decide() []string
}

// Run plays each transcript in testdata on a new scene.
func Run(t *testing.T, update bool, newScene func(*testing.T) Scene) {
	Golden(t, update, func(t *testing.T, script string) string { return play(t, script, newScene(t)) })
}

// Golden checks that each file in testdata is what rewrite makes of it or, with update, makes it so.
func Golden(t *testing.T, update bool, rewrite func(t *testing.T, script string) string) {
	paths, _ := filepath.Glob("testdata/*.txt") // The pattern is valid.
	if len(paths) == 0 {
		t.Fatal("testdata has no transcripts")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			got := rewrite(t, string(want))
			if update {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if diff := cmp.Diff(string(want), got); diff != "" {
				t.Fatalf("-want +got:\n%s", diff)
			}
		})
	}
}

func play(t *testing.T, script string, scene Scene) string {
	var out strings.Builder
	inOutput := false
	for line := range strings.Lines(script) {
		words := strings.Fields(line)
		if inOutput && len(words) > 0 {
			continue
		}
		inOutput = false
		out.WriteString(line)
		switch {
		case len(words) == 0, words[0] == "#":
		case words[0] == "----":
			inOutput = true
			out.WriteString(outputOf(scene.Decide()))
		case !scene.Do(words[0], words[1:]):
			t.Fatalf("unknown command %q", strings.TrimSpace(line))
		}
	}
	return out.String()
}

func outputOf(lines []string) string {
	if len(lines) == 0 {
		return "nothing\n"
	}
	return padding.ReplaceAllString(strings.Join(lines, "\n"), "$1") + "\n"
}
