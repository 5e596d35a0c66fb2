package statefile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNewerFormatIsRefusedAndDamageIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.json")
	today := File[string]{path, 1}
	if got, err := today.Load(); got != "" || err != nil {
		t.Fatalf("a missing file gives %q, %v", got, err)
	}
	if err := today.Save("kept"); err != nil {
		t.Fatal(err)
	}
	if got, err := today.Load(); got != "kept" || err != nil {
		t.Fatalf("got %q, %v", got, err)
	}

	if err := (File[int]{path, 2}).Save(7); err != nil {
		t.Fatal(err)
	}
	if _, err := today.Load(); err == nil || errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "has format 2") {
		t.Fatalf("a newer format gives %v", err)
	}

	if err := os.Truncate(path, 5); err != nil {
		t.Fatal(err)
	}
	if _, err := today.Load(); !errors.Is(err, ErrDamaged) {
		t.Fatalf("a cut file gives %v", err)
	}
}
