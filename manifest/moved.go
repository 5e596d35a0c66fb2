package manifest

import (
	"steward/manifest/diag"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

// These names have moved to other packages. They stay here until their callers import those.
type (
	Position  = diag.Position
	Problem   = diag.Problem
	Problems  = diag.Problems
	Condition = metadata.Condition
	Layer     = metadata.Layer
	Metadata  = metadata.Metadata
	Origin    = metadata.Origin
	Resources = metadata.Resources
	Selector  = metadata.Selector
	Source    = metadata.Source
	Setting   = unitfile.Setting
)

var (
	Printable        = diag.Printable
	Suggest          = diag.Suggest
	CheckMachineName = metadata.CheckMachineName
	CheckMetadata    = metadata.Check
	FormatAmount     = metadata.FormatAmount
	IsFact           = metadata.IsFact
	NormalizeRoles   = metadata.NormalizeRoles
	ParseSelector    = metadata.ParseSelector
	IsGlob           = unitfile.IsGlob
	Match            = unitfile.Match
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
