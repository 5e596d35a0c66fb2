// Portable checks that stewardd would build for macOS and Windows. It checks the types from source, which is far
// quicker than to compile every library for each.
package main

import (
	"log"
	"os"

	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	for _, system := range []string{"darwin", "windows"} {
		loaded, err := packages.Load(&packages.Config{
			Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedTypes,
			Env:  append(os.Environ(), "GOOS="+system, "CGO_ENABLED=0"),
		}, "steward/cmd/stewardd")
		if err != nil {
			log.Fatal(err)
		}
		if packages.PrintErrors(loaded) > 0 {
			log.Fatalf("stewardd does not build for %s", system)
		}
	}
}
