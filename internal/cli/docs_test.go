package cli

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"steward/internal/config"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/cli.md, and the output in the transcripts")

const generatedFrom = "<!-- The rest is generated: go test ./internal/cli -update -->\n"

func flagRow(f *pflag.Flag) (name, usage string) {
	value, usage := pflag.UnquoteUsage(f)
	if f.DefValue != "" && f.DefValue != "[]" && f.DefValue != "0s" && f.DefValue != "0" && f.DefValue != "false" && f.Name != "name" {
		usage += " (default: `" + f.DefValue + "`)"
	}
	inCell := strings.NewReplacer("|", `\|`)
	return inCell.Replace(strings.TrimSpace("--" + f.Name + " " + value)), inCell.Replace(usage)
}

func reference() string {
	var settings config.Config
	shared := settings.Flags()
	var text strings.Builder
	text.WriteString("\n## Commands\n\n| Command | Does |\n|---|---|\n")
	var list func(*cobra.Command)
	list = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			if cmd.HasSubCommands() || cmd.Hidden {
				list(cmd)
				continue
			}
			use := strings.TrimPrefix(cmd.Parent().CommandPath()+" "+cmd.Use, "stewardd ")
			fmt.Fprintf(&text, "| `%s` | %s |\n", strings.ReplaceAll(use, "|", `\|`), cmd.Short)
			cmd.Flags().VisitAll(func(f *pflag.Flag) {
				setting := shared.Lookup(f.Name)
				isCommon := f.Name == "token-file" || f.Usage == "how to print: text, json"
				if name, usage := flagRow(f); (setting == nil || setting.Usage != f.Usage) && !isCommon {
					fmt.Fprintf(&text, "| &emsp;`%s` | %s |\n", name, usage)
				}
			})
		}
	}
	list(Root())
	text.WriteString("\n## Settings\n\n| Setting | Meaning |\n|---|---|\n")
	shared.VisitAll(func(f *pflag.Flag) {
		name, usage := flagRow(f)
		if f.Hidden {
			name, usage = f.Name, usage+"; never a flag"
		}
		fmt.Fprintf(&text, "| `%s` | %s |\n", name, usage)
	})
	return text.String()
}

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEveryCommandAndFlagIsDocumented(t *testing.T) {
	const path = "../../docs/cli.md"
	intro, tables, _ := strings.Cut(read(t, path), generatedFrom)
	if *update {
		if err := os.WriteFile(path, []byte(intro+generatedFrom+reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if tables != reference() {
		t.Fatal("docs/cli.md is out of date; run: go test ./internal/cli -update")
	}
}

func TestEveryRouteIsDocumented(t *testing.T) {
	manual := read(t, "../../docs/api.md")
	routes := regexp.MustCompile(`\{"([A-Z]+ /[^"]+)"`).FindAllStringSubmatch(read(t, "../api/routes.go")+read(t, "../api/fleet.go"), -1)
	for _, route := range routes {
		if !regexp.MustCompile("`" + regexp.QuoteMeta(route[1]) + "[`?]").MatchString(manual) {
			t.Errorf("docs/api.md lacks %s", route[1])
		}
	}
	if len(routes) < 20 {
		t.Fatalf("only %d routes were found", len(routes))
	}
}
