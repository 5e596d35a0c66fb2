package manifest

import (
	"os"
	"strings"
	"testing"
)

func TestEveryOptionIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../docs/units.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range optionNames {
		if !strings.Contains(string(manual), "`"+name) {
			t.Errorf("docs/units.md lacks %s=", name)
		}
	}
}
