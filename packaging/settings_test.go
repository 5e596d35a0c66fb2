package packaging

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"steward/internal/config"
)

var commentedSetting = regexp.MustCompile(`(?m)^#([a-z].*)$`)

func load(t *testing.T, text string) (*config.Config, *pflag.FlagSet) {
	t.Helper()
	c := new(config.Config)
	flags := c.Flags()
	c.File = filepath.Join(t.TempDir(), "stewardd.yaml")
	if err := os.WriteFile(c.File, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := c.Load(flags, func(string) string { return "" }); err != nil {
		t.Fatal(err)
	}
	return c, flags
}

func TestSettingsFileKeepsInStepWithTheFlags(t *testing.T) {
	data, err := os.ReadFile("stewardd.yaml")
	if err != nil {
		t.Fatal(err)
	}
	shipped, _ := load(t, string(data))
	for _, setting := range shipped.Settings {
		if !shipped.IsDefault(setting.Name) {
			t.Errorf("stewardd.yaml sets %s", setting.Name)
		}
	}

	_, flags := load(t, commentedSetting.ReplaceAllString(string(data), "$1"))
	flags.VisitAll(func(flag *pflag.Flag) {
		line := regexp.MustCompile(`(?m)^#` + flag.Name + `: .*$`).FindString(string(data))
		if line == "" && flag.Name != "config" {
			t.Errorf("stewardd.yaml lacks %s", flag.Name)
		}
		if strings.HasSuffix(line, "# default") && flag.Value.String() != flag.DefValue {
			t.Errorf("stewardd.yaml says %q, but the default is %s", line, flag.DefValue)
		}
	})
}
