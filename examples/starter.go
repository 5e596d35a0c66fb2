// Package examples holds the example repositories.
package examples

import (
	"embed"
	"io/fs"
)

//go:embed repo/steward.yaml repo/schemas repo/units/agent.service repo/units/app@.service repo/units/cleanup.*
var starter embed.FS

// Starter is the part of examples/repo that runs on any machine, whatever its name and roles.
func Starter() fs.FS {
	tree, _ := fs.Sub(starter, "repo") // it fails only for an invalid name
	return tree
}
