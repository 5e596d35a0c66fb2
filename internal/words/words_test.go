package words

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"steward/internal/record"
)

// constants lists the values of package record's string constants of one type.
func constants(t *testing.T, typeName string) []string {
	paths, _ := filepath.Glob("../record/*.go")
	var values []string
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, isSpec := node.(*ast.ValueSpec)
			if !isSpec || len(spec.Values) == 0 {
				continue
			}
			if name, isName := spec.Type.(*ast.Ident); isName && name.Name == typeName {
				value, _ := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
				values = append(values, value)
			}
		}
	}
	if len(values) == 0 {
		t.Fatalf("package record declares no %s", typeName)
	}
	return values
}

func TestEveryCodeHasASentenceThatKeepsPrivateTextOffThePage(t *testing.T) {
	codes := constants(t, "Code")
	if len(codes) != len(templates) {
		t.Errorf("there are %d codes and %d sentences", len(codes), len(templates))
	}
	for _, code := range codes {
		private := record.Reason{Code: record.Code(code), Detail: "hunter2", Quote: "hunter2"}
		if !Knows(private) {
			t.Errorf("%s has no sentence", code)
		}
		if text := Public(private.Because(private)).String(); strings.Contains(text, "hunter2") || strings.ContainsAny(text, "{}") {
			t.Errorf("the page would show %s as %q", code, text)
		}
	}
}

func TestEveryEventHasALogLine(t *testing.T) {
	for _, kind := range constants(t, "EventKind") {
		if logLines[record.EventKind(kind)].message == "" {
			t.Errorf("%s has no log line", kind)
		}
	}
}

func TestSubjectsStayAsTyped(t *testing.T) {
	const note = "a and b disagree on x: do not `resume` {unit}"
	got := Public((&record.Pause{By: "ann", Note: note}).Reason())
	want := Text{{Text: "paused by ann until "}, {Text: "stewardd resume", Command: true}, {Text: ": " + note}}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestOptionalFields(t *testing.T) {
	check := record.Reason{Code: record.CheckFails, Value: "exit status 1"}
	loud := check
	loud.Detail = "no such table"
	for want, got := range map[string]string{
		"":                                      Sentence(record.Reason{}),
		"its health check fails: exit status 1": Sentence(check),
		"its health check fails: exit status 1: no such table":         Sentence(loud),
		"its health check fails: exit status 1: see `stewardd status`": Public(loud).String(),
		"a-later-code": Sentence(record.Reason{Code: "a-later-code"}),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
