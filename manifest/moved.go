package manifest

import (
	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

// These names have moved to other packages. They stay here until their callers import those.
type (
	Position = diag.Position
	Problem  = diag.Problem
	Problems = diag.Problems
	Setting  = unitfile.Setting
)

var (
	Printable = diag.Printable
	Suggest   = diag.Suggest
	IsGlob    = unitfile.IsGlob
	Match     = unitfile.Match
)

// diff.go still calls the parser by its former names. It wants unitfile.Parse.
type (
	report   = diag.Collector
	unitFile struct {
		data    []byte
		entries unitfile.Entries
	}
)

func (f *unitFile) parse(r *report) { f.entries = unitfile.Parse(r, "", f.data).Entries }
