package manifest

import (
	"io/fs"
	"slices"

	"steward/manifest/diag"
	"steward/manifest/internal/digest"
	"steward/manifest/internal/strs"
)

// An objection is an error of a kind that an earlier release may have let pass, so that an accepted commit can
// have it. It leaves the repository readable. Every new kind of error must be one.

// maxObjections is far more than are listed: one that is dropped could not be told from one that is new.
const maxObjections = 100_000

// Excuses identifies the files of a commit that have objections, each by a hash of its path and its content.
// It is sorted, and holds no text of theirs.
type Excuses []string

// Excuses returns what later commits may leave as it is, once this one is accepted. A nil repository has none.
func (r *Repo) Excuses() Excuses {
	if r == nil {
		return nil
	}
	var excuses Excuses
	for _, hash := range r.objectedFiles {
		excuses = append(excuses, hash)
	}
	return strs.SortedSet(excuses)
}

// Objections lists the errors that reject the repository as the successor of one with the given excuses. They
// leave out a file that had objections there and has not changed, so that it holds up no fix of another file.
// With no excuses, it lists all. A commit that is accepted already stays in force in spite of them.
func (r *Repo) Objections(excuses Excuses) diag.Problems {
	return r.objectionsWhere(func(path string) bool {
		_, excused := slices.BinarySearch(excuses, r.objectedFiles[path])
		return !excused
	})
}

// ObjectionsIn lists the objections to some files.
func (r *Repo) ObjectionsIn(paths []string) diag.Problems {
	return r.objectionsWhere(func(path string) bool { return slices.Contains(paths, path) })
}

func (r *Repo) objectionsWhere(includes func(path string) bool) diag.Problems {
	var listed diag.Collector
	for _, p := range r.objections {
		if includes(p.Path) {
			listed.Add(p)
		}
	}
	return listed.Problems().Errors()
}

// hashFiles returns, by path, the hash of each file that has one of the problems.
func hashFiles(fsys fs.FS, problems diag.Problems) map[string]string {
	hashes := map[string]string{}
	for _, p := range problems {
		if hashes[p.Path] == "" {
			data, _ := fs.ReadFile(fsys, p.Path) // It has just been read, unless it is a folder.
			hashes[p.Path] = digest.Fields{}.Text(p.Path).Text(digest.Of(data)).Sum()
		}
	}
	return hashes
}

// problemsWithObjections lists all that is wrong with a repository that cannot be read.
func (l *loader) problemsWithObjections() diag.Problems {
	for _, p := range l.objections.Problems().Errors() {
		p.Objection = true
		l.Add(p)
	}
	return l.Problems()
}
