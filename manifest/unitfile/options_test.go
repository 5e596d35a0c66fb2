package unitfile

import (
	"os"
	"strings"
	"testing"
)

func TestFleetsSpellingsAreDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/units.md")
	if err != nil {
		t.Fatal(err)
	}
	for key := range fleetKeys {
		if !strings.Contains(string(manual), "`"+key) {
			t.Errorf("docs/units.md lacks %s=", key)
		}
	}
}
