package unitfile

import "strings"

// Command is one command of a line such as ExecStart=. Its words have no quotes, but keep their specifiers.
type Command struct {
	// Prefix has the characters before the program that change how it is run, such as "-" and "+".
	Prefix    string
	Program   string
	Arguments []string
}

// IsOptional reports whether the unit goes on if the command fails, or cannot be read.
func (c Command) IsOptional() bool { return strings.Contains(c.Prefix, "-") }

// IsPrivileged reports whether the command keeps root's rights in spite of User=.
func (c Command) IsPrivileged() bool { return strings.ContainsAny(c.Prefix, "+!") }

// UsesShell reports whether the user's shell runs the command, so that Program is only a word for that shell.
func (c Command) UsesShell() bool { return strings.Contains(c.Prefix, "|") }

// NamesItself reports whether the first argument is the name that the program runs under.
func (c Command) NamesItself() bool { return strings.Contains(c.Prefix, "@") }

// IsCommand reports whether a key's value is a command line.
func IsCommand(key string) bool { return commands[key] }

// ParseCommands splits a command line at each ";" that is a word by itself.
// closed is false if the last command ends within a quote.
func ParseCommands(value string) (parsed []Command, closed bool) {
	words, closed := Words(value)
	for len(words) > 0 {
		end := 0
		for ; end < len(words) && words[end] != ";"; end++ {
			words[end] = Unquote(words[end])
		}
		if end > 0 {
			prefix, program := cutCommandPrefix(words[0])
			parsed = append(parsed, Command{prefix, program, words[1:end:end]})
		}
		words = words[min(end+1, len(words)):]
	}
	return parsed, closed
}

// cutCommandPrefix takes each character of a prefix once, and one of "+", "!" and "!!". A further one is part
// of the program.
func cutCommandPrefix(word string) (prefix, program string) {
	for i := range len(word) {
		seen, takes := word[:i], false
		switch c := word[i]; c {
		case '-', '@', ':', '|':
			takes = strings.IndexByte(seen, c) < 0
		case '+':
			takes = !strings.ContainsAny(seen, "+!")
		case '!':
			takes = !strings.Contains(seen, "+") && strings.Count(seen, "!") < 2
		}
		if !takes {
			return seen, word[i:]
		}
	}
	return word, ""
}
