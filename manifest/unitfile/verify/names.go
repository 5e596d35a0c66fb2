package verify

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

// checkAccount checks the name or number of a user or group.
func checkAccount(name string) *fault {
	const hint = "write one name or number"
	switch {
	case name == "" || name == "." || name == ".." || name != unitfile.Trim(name):
		return invalid(hint, "it is no name")
	case strings.Contains(name, ":"):
		return invalid("give the user in User=, and the group in Group=", `a name cannot have ":"`)
	case strings.Contains(name, "/") || strings.ContainsFunc(name, isControl):
		return invalid(hint, `a name cannot have "/" or a control character`)
	case strings.Trim(strings.TrimPrefix(name, "-"), "0123456789") == "":
		return checkAccountNumber(name)
	case strings.ContainsAny(name, `"'#,`) || name[0] == '$':
		return doubtful(hint+", without quotes or variables", "systemd takes all of it for the name")
	}
	return nil
}

// checkGroups checks SupplementaryGroups=, in which quotes mean nothing and a backslash keeps a space.
func checkGroups(name unitfile.Name, value string) *fault {
	if strings.Contains(value, `\`) {
		return nil
	}
	var doubt *fault
	for group := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ' ' || r == '\t' }) {
		f := guessed(checkAccount)(name, group)
		if f != nil && f.effect != Doubtful {
			return f
		}
		doubt = cmp.Or(doubt, f)
	}
	return doubt
}

func checkAccountNumber(text string) *fault {
	id, err := strconv.ParseUint(text, 10, 32)
	// The largest numbers of 16 and of 32 bits mean "no user" to the kernel.
	if err != nil || id == math.MaxUint16 || id == math.MaxUint32 || len(text) > 1 && text[0] == '0' {
		return invalid("write a name, or a number without a sign or leading zeros", "the number is no valid ID")
	}
	return nil
}

func checkBusName(name string) *fault {
	rest, isUnique := strings.CutPrefix(name, ":")
	parts := strings.Split(rest, ".")
	for _, part := range parts {
		if len(parts) < 2 || part == "" || !strs.MadeOf(part, "_-") || !isUnique && isDigit(part[0]) {
			return invalid("write one such as org.example.App", "it is no D-Bus name")
		}
	}
	return nil
}

// checkUnitName checks a word of a dependency. It leaves globs to package unitfile.
func checkUnitName(name string) *fault {
	kind := unitfile.KindOf(name)
	switch {
	case unitfile.IsGlob(name):
	case !unitfile.HasNameCharacters(name) || unitfile.ParseName(name).Prefix == "":
		return invalid("separate names with spaces, and leave out quotes", "it is no unit's name")
	case !kind.Known() && kind != ".scope":
		return invalid("end it in its type, such as .service or .target", "it is no unit's name")
	}
	return nil
}

func checkSliceName(name string) *fault {
	if unitfile.KindOf(name) != unitfile.Slice {
		return invalid("end it in .slice", "it is no slice's name")
	}
	return checkUnitName(name)
}

// checkVariable checks a word of Environment=.
func checkVariable(word string) *fault {
	name, _, assigns := strings.Cut(word, "=")
	if !assigns || name == "" || isDigit(name[0]) || !strs.MadeOf(name, "_") {
		return invalid(`write NAME=value, and put quotes around one that has spaces: "NAME=a b"`, "it sets no variable")
	}
	return nil
}

func isControl(r rune) bool { return r < ' ' || r == 0x7f }

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
