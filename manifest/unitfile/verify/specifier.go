package verify

import (
	"strings"

	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

const (
	// nameSpecifiers follow from the unit's name, and instanceSpecifiers are those that need its instance.
	nameSpecifiers     = "nNiIfpPjJ"
	instanceSpecifiers = "nNiIf"
	// hostSpecifiers differ from host to host. Some supported systemd knows each.
	hostSpecifiers = "aAbBcHlmMoqrRvwW"
	// wordSpecifiers are those of them that are never empty, and never a path.
	wordSpecifiers = "abHlmv"
	// pathSpecifiers are absolute paths that only the host knows.
	pathSpecifiers = "dsyY"
)

// fixedSpecifiers gives a value of the right form for those whose form is the same on every host.
var fixedSpecifiers = map[byte]string{
	'%': "%", 'u': "root", 'U': "0", 'g': "root", 'G': "0",
	'C': "/var/cache", 'D': "/usr/share", 'E': "/etc", 'L': "/var/log", 'S': "/var/lib", 't': "/run", 'T': "/tmp", 'V': "/var/tmp", 'h': "/root",
}

// checkSpecifiers finds a specifier that no systemd knows. A "%" before anything but a letter or digit is text.
func checkSpecifiers(text string) *fault {
	for {
		_, after, found := strings.Cut(text, "%")
		if !found || after == "" {
			return nil
		}
		letter := after[0]
		known := fixedSpecifiers[letter] != "" || strings.IndexByte(nameSpecifiers+hostSpecifiers+pathSpecifiers, letter) >= 0
		if !known && strs.IsAlphanumeric(letter) {
			return invalid(`write "%%" for a percent sign`, "%%%c is no specifier", letter)
		}
		text = after[1:]
	}
}

// expand replaces specifiers. It puts guess for each that cannot be known here, and exact is then false.
func expand(name unitfile.Name, text, guess string) (expanded string, exact bool) {
	if !strings.Contains(text, "%") {
		return text, true
	}
	var b strings.Builder
	exact = true
	for {
		before, after, found := strings.Cut(text, "%")
		b.WriteString(before)
		if !found || after == "" {
			b.WriteString(text[len(before):])
			return b.String(), exact
		}
		value, known := specifier(name, after[0])
		if !known {
			value += guess
			exact = false
		}
		b.WriteString(value)
		text = after[1:]
	}
}

// specifier returns what a letter stands for or, if that is not known, how it could begin.
func specifier(name unitfile.Name, letter byte) (value string, known bool) {
	among := func(letters string) bool { return strings.IndexByte(letters, letter) >= 0 }
	switch {
	case fixedSpecifiers[letter] != "":
		return fixedSpecifiers[letter], true
	case !strs.IsAlphanumeric(letter):
		return "%" + string([]byte{letter}), true
	case among(pathSpecifiers + "f"):
		return "/", false
	case among(wordSpecifiers), name.IsTemplate() && among("inN"):
		return "x", false
	case !among(nameSpecifiers), name.Prefix == "", name.IsTemplate() && among(instanceSpecifiers):
		return "", false
	case among("IPJ") && strings.Contains(name.String(), `\`):
		return "", false // Only the escape for a slash is undone here.
	}
	return name.ExpandInPath("%" + string(letter)), true
}

func hasWordSpecifier(text string) bool {
	for _, after := range strings.Split(strings.ReplaceAll(text, "%%", ""), "%")[1:] {
		if strings.IndexAny(after, wordSpecifiers) == 0 {
			return true
		}
	}
	return false
}

// DependsOnInstance reports whether the findings for an entry may differ between two instances of a template.
func DependsOnInstance(e unitfile.Entry) bool {
	return unitfile.UsesInstance(e.Value) || strings.Contains(e.Value, "%I")
}

// expanded makes a check of a value that may have specifiers. It passes over a value that cannot be known here.
func expanded(checkText func(string) *fault) check {
	return func(name unitfile.Name, value string) *fault {
		if f := checkSpecifiers(value); f != nil {
			return f
		}
		if text, exact := expand(name, value, ""); exact {
			return checkText(text)
		}
		return nil
	}
}

// guessed is like [expanded] for a name or a path. If the value cannot be known here, it is at fault only if it is
// so whether its specifiers stand for nothing, a word or a path.
func guessed(checkText func(string) *fault) check {
	return func(name unitfile.Name, value string) *fault {
		if f := checkSpecifiers(value); f != nil {
			return f
		}
		var f *fault
		for _, guess := range []string{"", "/x", "x"} {
			text, exact := expand(name, value, guess)
			if f = checkText(text); f == nil || exact {
				break
			}
		}
		return f
	}
}
