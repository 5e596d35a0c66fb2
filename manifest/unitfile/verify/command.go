package verify

import (
	"encoding/hex"
	"path"
	"regexp"
	"slices"
	"strings"

	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

// checkCommandLine checks a line such as ExecStart=. systemd stops reading it at the first command that is at fault.
func checkCommandLine(name unitfile.Name, value string) *fault {
	commands, closed := unitfile.ParseCommands(value)
	var doubt *fault
	for i, c := range commands {
		isLast := i == len(commands)-1
		f := checkCommand(name, c, closed || !isLast)
		switch {
		case f == nil:
		case f.effect == Doubtful:
			doubt = f
		// A quote that is open from the program on is passed over, as is all that is wrong with an optional command.
		case !c.IsOptional() && (closed || !isLast || len(c.Arguments) > 0):
			return f.fatal()
		case i > 0:
			return doubtful(f.hint, "systemd reads only the commands before one in which %s", f.why)
		default:
			return f
		}
	}
	return doubt
}

var (
	checkProgram  = guessed(checkProgramPath)
	programEscape = regexp.MustCompile(`\\x[[:xdigit:]]{2}`)
)

func checkCommand(name unitfile.Name, c unitfile.Command, closed bool) *fault {
	if !closed {
		return invalid(`close it, or write \' or \" for the character itself`, "a quote is not closed")
	}
	var doubt *fault
	if !c.UsesShell() {
		if doubt = checkProgram(name, c.Program); doubt != nil && doubt.effect != Doubtful {
			return doubt
		}
		if c.NamesItself() && len(c.Arguments) == 0 {
			return invalid(`remove the "@"`, `after "@" and the program, the name to run it under is missing`)
		}
	}
	for _, argument := range c.Arguments {
		if f := checkSpecifiers(argument); f != nil {
			return f
		}
	}
	if hasDateFormat(c) {
		return doubtful(`write "%%" for each "%" of the format`, "systemd replaces its own specifiers before date sees the format")
	}
	return doubt
}

func checkProgramPath(program string) *fault {
	const hint = "write an absolute path, or a name without a slash for a program in /usr/bin or /usr/local/bin"
	program = programEscape.ReplaceAllStringFunc(program, func(escape string) string {
		character, _ := hex.DecodeString(escape[len(`\x`):]) // The pattern admits only hex digits.
		return string(character)
	})
	switch {
	case program == "":
		return invalid("write the program directly after the prefix", "the program is missing")
	case strings.ContainsAny(program, `"'`) || strings.ContainsFunc(program, isControl):
		return invalid("rename the program", "the program's name has a quote or a control character")
	case strings.HasSuffix(program, "/") || program == "." || program == "..":
		return invalid(hint, "the program is a directory")
	case strings.HasPrefix(program, "$") && strings.Contains(program, "/"):
		return invalid(hint, "systemd expands no variable in the program")
	case !strs.HasAnyPrefix(program, "/", `\`) && strings.Contains(program, "/"):
		return invalid(hint, "the program's path is not absolute")
	case strings.Contains(program, `\`):
		return doubtful(hint, "systemd refuses a backslash in a program's name, unless it begins an escape")
	case strings.HasPrefix(program, "$"):
		return doubtful(hint, "systemd expands no variable in the program")
	case !path.IsAbs(program) && strings.Contains(program, "="):
		return doubtful("set variables with Environment=", "systemd takes the first word for the program")
	}
	return nil
}

var dateFormat = regexp.MustCompile(`(^|[\s/(\x60])date(\s+-\S+)*\s+["']?\+["']?%[a-zA-Z]`)

// hasDateFormat recognises `date +%Y` and the like, whose letters happen to be specifiers too.
func hasDateFormat(c unitfile.Command) bool {
	if !slices.ContainsFunc(c.Arguments, func(argument string) bool { return strings.Contains(argument, "+") }) {
		return false
	}
	return dateFormat.MatchString(c.Program + " " + strings.Join(c.Arguments, " "))
}
