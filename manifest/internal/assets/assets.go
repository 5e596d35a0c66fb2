// Package assets reads the files, templates and secrets that units ship. Each is read once, however many units do.
package assets

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/digest"
	"steward/manifest/internal/limit"
	"steward/manifest/internal/tree"
	"steward/manifest/template"
)

const maxFileSize = 4 << 20

// Asset is the content of a file that units ship. For a secret, Data is the ciphertext in age's binary form.
type Asset struct {
	Data   []byte
	Digest string
	// Template is set for a source that ends in .tmpl.
	Template *template.Template
}

// Store holds the assets of one repository.
type Store struct {
	tree *tree.Tree
	// files and secrets have nil for a file that has been refused. secrets is keyed by real path.
	files   map[fileKey]*Asset
	secrets map[string]*Asset
	// located is keyed by source, and missing holds the entries that have been reported.
	located map[string]tree.Item
	missing map[entry]bool
	// folders has the files of each source that is a folder.
	folders map[string][]Member
	// candidates lists what files/ and secrets/ hold. It is nil until a hint needs it.
	candidates []string
}

// fileKey has isTemplate because a symlink can give one file both kinds of name.
type fileKey struct {
	real       string
	isTemplate bool
}

type entry struct {
	at     diag.Position
	source string
}

// NewStore returns a store that reads from t and reports to it.
func NewStore(t *tree.Tree) *Store {
	return &Store{tree: t, files: map[fileKey]*Asset{}, secrets: map[string]*Asset{}, located: map[string]tree.Item{}, missing: map[entry]bool{}, folders: map[string][]Member{}}
}

// File returns the content for an entry of Files= at the given position, or reports why it cannot and returns nil.
func (s *Store) File(at diag.Position, source string) *Asset {
	if strings.HasPrefix(source, "secrets/") && path.Ext(source) == ".age" {
		s.tree.Warnf(at, diag.EncryptedFile, "use Secrets= to have it decrypted", "Files= ships %q as it is, encrypted", source)
	}
	it, found := s.locate(at, source, "file")
	if !found {
		return nil
	}
	key := fileKey{it.Real, path.Ext(source) == ".tmpl"}
	if _, known := s.files[key]; !known {
		s.files[key] = s.readFile(it, key.isTemplate)
	}
	return s.files[key]
}

func (s *Store) readFile(it tree.Item, isTemplate bool) *Asset {
	maxSize := int64(maxFileSize)
	if isTemplate {
		maxSize = template.MaxSize
	}
	data, ok := s.tree.Read(it, maxSize)
	if !ok {
		return nil
	}
	if bytes.HasPrefix(data, []byte("version https://git-lfs.")) {
		s.tree.Errorf(it.At(), "commit the file itself", "the file is a Git LFS pointer, which steward does not follow")
	}
	asset := &Asset{Data: data, Digest: digest.Fields{}.Text(digest.Of(data)).Flag(isTemplate).Sum()}
	if !isTemplate {
		return asset
	}
	if !s.tree.Totals.Add(limit.TemplateBytes, diag.Position{Path: it.Real}, len(data)) {
		return nil
	}
	s.tree.ReadSilencers(it.Real, data, diag.TemplateComments)
	parsed, fault := template.Parse(it.Real, data)
	if fault != nil {
		s.tree.Add(fault.Problem())
		return nil
	}
	asset.Template = parsed
	return asset
}

// locate finds the file that an entry names, and reports it if there is none. what names the kind of entry.
func (s *Store) locate(at diag.Position, source, what string) (tree.Item, bool) {
	if it, known := s.located[source]; known {
		return it, true
	}
	if s.missing[entry{at, source}] || s.tree.ErrorsFull() || s.tree.Totals.Exceeded() {
		return tree.Item{}, false
	}
	it, err := s.tree.Resolve(tree.ItemAt(source))
	switch {
	case err != nil && !s.tree.Exists(source):
		s.tree.Errorf(at, s.hintForMissing(source), "there is no %s %q", what, source)
	case err != nil:
		s.tree.Check(at, err)
	case slices.Contains(strings.Split(it.Real, "/"), ".git"):
		s.tree.Errorf(at, "", "the %s %q leads out of the repository", what, source)
	case it.IsDir():
		s.tree.Errorf(at, "name each of its files", "%q is a folder", source)
	default:
		s.located[source] = it
		return it, true
	}
	s.missing[entry{at, source}] = true
	return tree.Item{}, false
}

func (s *Store) hintForMissing(source string) string {
	fallback := "add it to Git; paths start at the repository's top"
	if !s.tree.CanSuggest() {
		return fallback
	}
	if s.candidates == nil {
		s.candidates = listCandidates(s.tree.Scratch())
	}
	sameName := func(other string) bool {
		return path.Base(other) == path.Base(source) || strings.TrimSuffix(other, path.Ext(other)) == source
	}
	if i := slices.IndexFunc(s.candidates, sameName); i >= 0 {
		fallback = diag.Suggestion(s.candidates[i])
	}
	return s.tree.DidYouMean(source, s.candidates, fallback)
}

func listCandidates(t *tree.Tree) []string {
	paths := []string{}
	for _, name := range []string{"files", "secrets"} {
		if dir, ok := t.Folder(tree.ItemAt(name)); ok {
			t.Walk(dir, func(it tree.Item) { paths = append(paths, it.Path) })
		}
	}
	return paths
}
