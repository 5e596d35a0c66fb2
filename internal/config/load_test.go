package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheForgesAndTheHooksSecretsAreNeitherFlagsNorShown(t *testing.T) {
	for _, c := range []struct {
		name, value string
		mayBeFlag   bool
	}{
		{"forge-token", "hunter2", false},
		{"notify-secret", "hunter2", false},
		{"notify-url", "https://chat.example.com/services/T01/B02/hunter2Lm2Np4Rs6Tu8Vw0Yz", false},
		{"notify-url", "https://example.com/hook?key=hunter2", false},
		{"notify-url", "https://me:hunter2@example.com/hook", false},
		{"notify-url", "https://example.com/deployment-notifications/hunter2", true},
	} {
		var asFlag, asVariable Config
		flags := asFlag.Flags()
		if err := flags.Parse([]string{"--" + c.name, c.value}); err != nil {
			t.Fatal(err)
		}
		asFlag.File = t.TempDir() + "/none.yaml"
		flagErr := asFlag.Load(flags, func(string) string { return "" })
		if (flagErr == nil) != c.mayBeFlag {
			t.Errorf("--%s %s: got %v", c.name, c.value, flagErr)
		}

		flags = asVariable.Flags()
		asVariable.File = asFlag.File
		if err := asVariable.Load(flags, func(name string) string { return map[string]string{variableName(c.name): c.value}[name] }); err != nil {
			t.Fatal(err)
		}
		if shown := fmt.Sprint(flagErr, asFlag.Settings, asVariable.Settings); strings.Contains(shown, "hunter2") || !isSecretSetting(c.name, &c.value) {
			t.Errorf("%s is shown, or may be metadata: %s", c.name, shown)
		}
	}
}
