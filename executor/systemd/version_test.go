package systemd

import (
	"strings"
	"testing"
)

func TestVersionsAsDistributionsWriteThem(t *testing.T) {
	for text, want := range map[string]int{
		"247.3-7+deb11u5": 247, "249.11-0ubuntu3.12": 249, "239 (239-78.el8)": 239, "v243.8-1.fc31": 243, "systemd 219": 219, "256~rc3": 256,
	} {
		if got, err := parseVersion(text); got != want || err != nil {
			t.Errorf("%q is %d (%v), want %d", text, got, err, want)
		}
	}
	if _, err := parseVersion("devel"); err == nil {
		t.Error("a version with no number is accepted")
	}
}

func TestVersionBelowTheMinimumIsRefused(t *testing.T) {
	if err := CheckVersion(246); err == nil || !strings.Contains(err.Error(), "runs systemd 246, and steward needs 247") {
		t.Errorf("246 gives %v", err)
	}
	if err := CheckVersion(247); err != nil {
		t.Error(err)
	}
}
