package config

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAnUnknownSettingGetsASuggestion(t *testing.T) {
	for key, want := range map[string]string{
		"repository": `"repo"`, "git_repo": `"repo"`, "git-url": `"repo"`, "hostname": `"name"`, "poll-interval": `"poll"`,
		"etcd": `"etcd-endpoints"`, "prefix": `"etcd-prefix"`, "webhook": `"webhook-secret-file"`,
		"token": `"git-token-file" or "join-token-file" or "page-token-file"`, "repo-" + token: `"repo"`,
	} {
		_, errs := parseSettings("s.yaml", []byte(key+": x\n"))
		if len(errs) != 1 || errs[0].Error() != "s.yaml:1: unknown setting\nhint: did you mean "+want+"?" {
			t.Errorf("%s: got %v, want %s", key, errs, want)
		}
	}
	for _, key := range []string{"ip", "advertise-address", "roles"} {
		if _, errs := parseSettings("s.yaml", []byte(key+": x\n")); len(errs) != 1 || !strings.Contains(errs[0].Error(), `under "metadata", as in`) {
			t.Errorf("%s: got %v", key, errs)
		}
	}
	for setting := range otherNames {
		if !slices.Contains(settingNames(), setting) {
			t.Errorf("%s has other names, but is no setting", setting)
		}
	}
	warnings := Misspelt([]string{"STEWARD_REPOSITORY=x", "STEWARD_REPO=x", "STEWARD_MACHINE=a", "STEWARD_META_ROLE=web", "HOSTNAME=a"})
	if len(warnings) != 1 || !strings.HasSuffix(warnings[0], "did you mean STEWARD_REPO?") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestDurationsAreThoseOfUnits(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"1min": time.Minute, "7d": 7 * 24 * time.Hour, "1min 30s": 90 * time.Second, "30": 30 * time.Second,
		"1h30m0.5s": 90*time.Minute + 500*time.Millisecond, "1000000000ns": time.Second,
	} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%q gives %s, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "5 mins", "infinity", "1000y"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q gives %s", text, got)
		}
	}
}
