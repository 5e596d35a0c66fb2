package unitfile

import (
	"fmt"
	"slices"
	"testing"
)

func TestParseCommands(t *testing.T) {
	for value, want := range map[string]string{
		`/bin/a`:                  `[{"" "/bin/a" []}] true`,
		`-+"/my app" 'b c' d\ e`:  `[{"-+" "/my app" ["b c" "d e"]}] true`,
		`a ; !!b ";" \; c; ; ; d`: `[{"" "a" []} {"!!" "b" [";" "\\;" "c;"]} {"" "d" []}] true`,
		`--a ; +!b`:               `[{"-" "-a" []} {"+" "!b" []}] true`,
		`a "b ; c`:                `[{"" "a" ["b ; c"]}] false`,
		`@`:                       `[{"@" "" []}] true`,
	} {
		commands, closed := ParseCommands(value)
		if got := fmt.Sprintf("%q %v", commands, closed); got != want {
			t.Errorf("%s: got %s, want %s", value, got, want)
		}
	}
}

func FuzzParseCommands(f *testing.F) {
	f.Add(`-/bin/a "b c" ; @d 'e' \; "`, "x y")
	f.Fuzz(func(t *testing.T, value, argument string) {
		commands, _ := ParseCommands(value)
		for _, c := range commands {
			if len(c.Prefix) > len("-@:|!!") {
				t.Fatalf("%q has the prefix %q", value, c.Prefix)
			}
		}
		if argument == "" || argument == ";" {
			return
		}
		commands, closed := ParseCommands("a " + Quote(argument) + " b")
		if !closed || len(commands) != 1 || !slices.Equal(commands[0].Arguments, []string{argument, "b"}) {
			t.Fatalf("%q comes back as %q", argument, commands)
		}
	})
}
