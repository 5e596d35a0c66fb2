package manifest

import (
	"slices"
	"strings"

	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

// hostPathHints has the keys whose one path systemd looks up outside the service's mount namespace, each with a way out.
var hostPathHints = map[string]string{
	"EnvironmentFile": "ship the file with Files=",
	"PIDFile":         "have the program write it below /run",
	"RootDirectory":   "run the program from the artifact itself, or as a container",
	"RootImage":       "run the program from the artifact itself, or as a container",
}

// pathTests are the endings of the Condition…= and Assert…= that look for a file, which they do on the host too.
var pathTests = strs.Set("PathExists PathExistsGlob PathIsDirectory PathIsSymbolicLink PathIsMountPoint DirectoryNotEmpty FileNotEmpty FileIsExecutable")

// checkMount reports what an artifact would hide from its unit, the parts of the unit that cannot see the artifact,
// and those that would write to it.
func (l *loader) checkMount(b *unitBuilder, line artifactLine) {
	covers := func(path string) bool {
		_, covered := line.Covers(path)
		return covered
	}
	for _, f := range b.files {
		if covers(f.target) {
			l.Errorf(f.Position, "ship it outside "+line.Path, "the artifact at %s hides %s from the unit", line.Path, f.target)
		}
	}
	entries := b.definition.entries
	for _, e := range entries {
		hostPath, hint := hostPathOf(e)
		switch {
		case covers(b.name.ExpandInPath(hostPath)) && entries.IsInForce(e):
			l.Errorf(e.Position, hint, "systemd reads %s= on the host, so it cannot see the artifact at %s", e.Key, line.Path)
		case slices.ContainsFunc(privilegedWords(e), covers) && entries.IsInForce(e):
			l.Errorf(e.Position, `write "!" in its place`, `a command with the prefix "+" cannot see the artifact at %s`, line.Path)
		case slices.ContainsFunc(writablePaths(e, b.name), covers) && entries.IsInForce(e):
			l.Errorf(e.Position, "keep the unit's data outside "+line.Path+", as with StateDirectory= and a destination below /opt",
				"%s= names a path in the artifact at %s, which is read-only and is replaced by each release", e.Key, line.Path)
		}
	}
}

// hostPathOf returns the path that an entry has systemd look up on the host, and what to do if it is an artifact's.
// The path is empty if there is none. A test that a file is absent keeps its "!", since the host's file is meant.
func hostPathOf(e unitfile.Entry) (path, hint string) {
	if hint := hostPathHints[e.Key]; hint != "" {
		return strings.TrimPrefix(e.Value, "-"), hint
	}
	if prefix := strs.PrefixAmong(e.Key, "Condition", "Assert"); prefix != "" && pathTests[e.Key[len(prefix):]] {
		return strings.TrimPrefix(e.Value, "|"), "remove it; a copy starts only once its machine has the artifact"
	}
	if e.Key == "LoadCredential" || e.Key == "LoadCredentialEncrypted" {
		_, source, _ := strings.Cut(e.Value, ":")
		return source, "ship the file with Files= or Secrets="
	}
	return "", ""
}

// privilegedWords lists the programs and arguments of an entry's commands that have the prefix "+".
func privilegedWords(e unitfile.Entry) []string {
	if !unitfile.IsCommand(e.Key) {
		return nil
	}
	var words []string
	commands, _ := unitfile.ParseCommands(e.Value)
	for _, c := range commands {
		if strings.Contains(c.Prefix, "+") {
			words = append(append(words, c.Program), c.Arguments...)
		}
	}
	return words
}

// writablePaths lists the paths that an entry has systemd open to the service's writes.
func writablePaths(e unitfile.Entry, name unitfile.Name) []string {
	folder, isManaged := managedDirectories[e.Key]
	if e.Key == "ConfigurationDirectory" || !isManaged && e.Key != "ReadWritePaths" && e.Key != "ReadWriteDirectories" {
		return nil
	}
	var paths []string
	words, _ := unitfile.Words(e.Value)
	for _, word := range words {
		path := strings.TrimLeft(unitfile.Unquote(word), "-+")
		if isManaged {
			below, _, _ := strings.Cut(unitfile.Unquote(word), ":")
			path = folder + "/" + below
		}
		paths = append(paths, name.ExpandInPath(path))
	}
	return paths
}
