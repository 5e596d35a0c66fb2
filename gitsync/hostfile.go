package gitsync

import (
	"os"
	"slices"
	"strings"
)

const byteOrderMark = "\uFEFF"

// readText reads a file without the marks that some editors add.
func readText(file string) (string, error) {
	data, err := os.ReadFile(file)
	return strings.ReplaceAll(strings.TrimPrefix(string(data), byteOrderMark), "\r\n", "\n"), err
}

func existing(files ...string) []string {
	return slices.DeleteFunc(files, func(file string) bool {
		_, err := os.Stat(file)
		return err != nil
	})
}
