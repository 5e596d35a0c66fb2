package manifest

import (
	"steward/manifest/diag"
	"steward/manifest/metadata"
	"steward/manifest/template"
	"steward/manifest/unitfile"
)

// These names have moved to other packages. They stay here until their callers import those.
type (
	Position     = diag.Position
	Problem      = diag.Problem
	Problems     = diag.Problems
	Condition    = metadata.Condition
	Layer        = metadata.Layer
	Metadata     = metadata.Metadata
	Origin       = metadata.Origin
	Resources    = metadata.Resources
	Selector     = metadata.Selector
	Source       = metadata.Source
	Address      = template.Address
	Surroundings = template.Surroundings
	Setting      = unitfile.Setting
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
