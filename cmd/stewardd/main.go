// Command stewardd is steward's agent and its command line.
package main

import (
	"os"

	"steward/internal/cli"
)

func main() { os.Exit(cli.Main()) }
