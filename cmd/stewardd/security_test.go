package main

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEachRowOfTheTableOfTrustNamesTestsThatExist(t *testing.T) {
	checkout := os.DirFS("../..")
	var tests strings.Builder
	for _, glob := range []string{"e2e/*_test.go", "internal/*/*_test.go", "internal/*/*/*_test.go"} {
		paths, _ := fs.Glob(checkout, glob) // The globs are well formed.
		for _, path := range paths {
			text, err := fs.ReadFile(checkout, path)
			if err != nil {
				t.Fatal(err)
			}
			tests.Write(text)
		}
	}
	page, err := fs.ReadFile(checkout, "docs/security.md")
	table := regexp.MustCompile(`(?s)\| Tested by \|\n[-|]+\n(.*?)\n\n`).FindSubmatch(page)
	if table == nil {
		t.Fatalf("docs/security.md has no such table (%v)", err)
	}
	for row := range strings.Lines(string(table[1])) {
		names := regexp.MustCompile(`Test[A-Z]\w+`).FindAllString(row, -1)
		if len(names) == 0 {
			t.Errorf("no test is named in %s", row)
		}
		for _, name := range names {
			if !strings.Contains(tests.String(), "func "+name+"(") {
				t.Errorf("there is no %s", name)
			}
		}
	}
}
