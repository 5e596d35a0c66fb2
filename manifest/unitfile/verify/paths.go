package verify

import (
	"path"
	"slices"
	"strings"

	"steward/manifest/unitfile"
)

func checkAbsolutePath(p string) *fault {
	switch {
	case strings.HasPrefix(p, "~"):
		return invalid(`write the whole path; systemd does not expand "~" in one`, "the path is not absolute")
	case strings.HasPrefix(p, "$"):
		return invalid("write the whole path; systemd expands no variable in one", "the path is not absolute")
	case strings.HasPrefix(p, `"`) || strings.HasPrefix(p, "'"):
		return invalid("remove the quotes; this path may have spaces without them", "the path is not absolute")
	case !path.IsAbs(p):
		return invalid(`start it with "/"`, "the path is not absolute")
	}
	return checkNoParent(p)
}

// checkNoParent allows for ".." directly after the root, which newer systemds drop.
func checkNoParent(p string) *fault {
	if !strings.Contains(p, "..") {
		return nil
	}
	const hint = `write it without ".."`
	parts := strings.Split(p, "/")
	named := parts
	for path.IsAbs(p) && len(named) > 0 && slices.Contains([]string{"", ".", ".."}, named[0]) {
		named = named[1:]
	}
	switch {
	case slices.Contains(named, ".."):
		return invalid(hint, `the path has ".."`)
	case slices.Contains(parts, ".."):
		return doubtful(hint, `an older systemd takes no ".." in a path`)
	}
	return nil
}

var (
	absolutePath = guessed(checkAbsolutePath)
	// optionalPath may begin with "-", even one that comes from a specifier.
	optionalPath = guessed(func(p string) *fault { return checkAbsolutePath(strings.TrimPrefix(p, "-")) })
)

func checkWorkingDirectory(name unitfile.Name, value string) *fault {
	dir, isOptional := strings.CutPrefix(value, "-")
	if dir == "~" {
		return nil
	}
	if isOptional {
		return absolutePath(name, dir)
	}
	return absolutePath(name, dir).fatal()
}

// checkRoot checks RootDirectory= or RootImage=, which specifiers that stand for nothing turn off.
func checkRoot(p string) *fault {
	if p == "" {
		return nil
	}
	return checkAbsolutePath(p)
}

// checkPIDFile takes a relative path to be below /run.
func checkPIDFile(p string) *fault {
	if !path.IsAbs(p) {
		p = "/run/" + p
	}
	return checkNoParent(p).fatal()
}

// checkManagedDirectory checks a word of StateDirectory= or its like.
func checkManagedDirectory(word string) *fault {
	dir, _, _ := strings.Cut(word, ":")
	switch {
	case path.IsAbs(dir):
		return invalid("write only the part below /var/lib, /run or the like, as in StateDirectory=app", "the path must be relative")
	case dir == "":
		return invalid("", "the path is empty")
	case strings.HasPrefix(dir+"/", "private/"):
		return invalid("choose another name", `"private" is systemd's own directory`)
	}
	return checkNoParent(dir)
}

// checkSandboxPath checks a word of ReadWritePaths= or its like.
func checkSandboxPath(name unitfile.Name, word string) *fault {
	return absolutePath(name, strings.TrimPrefix(strings.TrimPrefix(word, "-"), "+"))
}

// checkBindPath checks a word of BindPaths= or BindReadOnlyPaths=.
func checkBindPath(name unitfile.Name, word string) *fault {
	parts := strings.SplitN(word, ":", 3)
	f := optionalPath(name, parts[0])
	// A backslash may keep a colon in a path.
	if f != nil || len(parts) == 1 || strings.Contains(word, `\`) {
		return f
	}
	if len(parts) == 3 && !slices.Contains([]string{"", "rbind", "norbind"}, parts[2]) {
		return invalid("write rbind or norbind; BindReadOnlyPaths= makes it read-only", "the option is unknown")
	}
	return absolutePath(name, parts[1])
}

// checkConditionPath checks the value of ConditionPathExists= or its like.
func checkConditionPath(name unitfile.Name, value string) *fault {
	return absolutePath(name, strings.TrimPrefix(strings.TrimPrefix(value, "|"), "!"))
}

// stream makes the check of StandardOutput= or its like, which takes one of some words, or a prefix and a path.
func stream(words string, pathPrefixes ...string) check {
	checkWord := oneOf(words)
	return func(name unitfile.Name, value string) *fault {
		prefix, file, hasPrefix := strings.Cut(value, ":")
		switch {
		case hasPrefix && prefix == "fd":
			return nil
		case hasPrefix && slices.Contains(pathPrefixes, prefix):
			return absolutePath(name, file)
		case path.IsAbs(value):
			return invalid("write "+pathPrefixes[0]+":"+value, "a path needs a prefix")
		}
		return checkWord(name, value)
	}
}
