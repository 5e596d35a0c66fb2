package worktree

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// renameMark parts a unit's first name from the number of a later one, as in db5r12.service.
const renameMark = "r"

// Lineage is the stem of the first name of a unit with a state directory. It is empty for any other unit.
func Lineage(unit string) string {
	if KindOf(unit) != Manual {
		return ""
	}
	first, _, _ := strings.Cut(stemOf(unit), renameMark)
	return first
}

// sharesDirectory reports whether a unit's state directory has a name that other units use too. Which of
// their data it gets is then steward's choice.
func (t Tree) sharesDirectory(file string) bool {
	return t.Get(file, "Service StateDirectory") != Lineage(path.Base(file))
}

func (a *Author) addWithOwnDirectory() string {
	file := a.add(Manual)
	a.write(file, "Service StateDirectory="+stemOf(file))
	a.furnish(file)
	return "add " + path.Base(file)
}

// Rename gives a unit with its own state directory another name, in its own files and in those that name it. It
// adds one if there is none.
func (a *Author) Rename() string {
	files := slices.DeleteFunc(a.unitFiles(Manual), a.sharesDirectory)
	if len(files) == 0 {
		return a.addWithOwnDirectory()
	}
	old := path.Base(pick(a, files...))
	next := fmt.Sprint(Lineage(old), renameMark, a.next(), ".service")
	for _, values := range []map[Key]string{a.values, a.cures} {
		for key, value := range maps.Clone(values) {
			delete(values, key)
			key.File = strings.Replace(key.File, "/"+old, "/"+next, 1)
			if value == old {
				value = next
			}
			values[key] = value
		}
	}
	return fmt.Sprintf("rename %s to %s", old, next)
}

// Switch switches a unit with its own state directory off, or on again. It adds one if there is none.
func (a *Author) Switch() string {
	files := slices.DeleteFunc(a.unitFiles(Manual), a.sharesDirectory)
	if len(files) == 0 {
		return a.addWithOwnDirectory()
	}
	file, state := pick(a, files...), "inactive"
	if a.Get(file, "X-Steward State") == state {
		state = ""
	}
	a.Set(file, "X-Steward State", state)
	return fmt.Sprintf("set State=%q in %s", state, path.Base(file))
}

// FreeToMove lists the lineages that the tree lets start away from their data: those with a Failover= other
// than manual, those with a MachineID= of their own or a principal's, and those that share their directory's name.
func (t Tree) FreeToMove() []string {
	var free []string
	for _, f := range t.Families() {
		if !slices.Contains([]string{"", "manual"}, f.Option("Failover")) || f.Option("MachineID") != "" || t.sharesDirectory(f.file) {
			free = append(free, Lineage(f.Name))
		}
		if f.Option("MachineID") != "" {
			for _, file := range t.withFollowers(f.file) {
				free = append(free, Lineage(path.Base(file)))
			}
		}
	}
	return free
}
