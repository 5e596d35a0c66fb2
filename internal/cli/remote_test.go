package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"steward/internal/record"
	"steward/internal/token"
)

// tokenFor returns the text of a token whose one server is a handler.
func tokenFor(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	endpoint := token.ListenerAt(server.Listener.Addr().String(), server.Certificate())
	return token.New("ci", token.Servers{Endpoints: []record.Endpoint{endpoint}}).Text()
}

func runQuietly(ctx context.Context, stdout io.Writer, args ...string) (stderr string, status int) {
	var said strings.Builder
	status = Run(ctx, args, stdout, &said)
	return said.String(), status
}

func TestTokenFileWorksHoweverItWasSaved(t *testing.T) {
	text := tokenFor(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") })
	fromPowerShell, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text + "\r\n")
	for saved, complaint := range map[string]string{
		text + "\n": "", "\ufeff'" + text + "'\r\n": "", fromPowerShell: "",
		text[:len(text)-9]: "cut short", "\n": "is empty", "TOKEN=" + text: `begins with "steward1_"`,
	} {
		path := filepath.Join(t.TempDir(), "token")
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		said, status := runQuietly(t.Context(), io.Discard, "token", "list", "--token-file", path)
		if (status == 0) != (complaint == "") || !strings.Contains(said, complaint) || strings.Contains(said, text[9:40]) {
			t.Errorf("%q gives %d: %s", saved, status, said)
		}
	}
}

func TestMisplacedTokenSaysWhy(t *testing.T) {
	t.Setenv("STEWARD_SOCKET", filepath.Join(t.TempDir(), "none"))
	t.Setenv(tokenVariable, "any")
	for command, want := range map[string]string{
		"status --token-file=":        "--token-file is empty",
		"token create ci --role read": "no token may do this",
	} {
		if said, _ := runQuietly(t.Context(), io.Discard, strings.Fields(command)...); !strings.Contains(said, want) {
			t.Errorf("%s: %s", command, said)
		}
	}
}

const twoMachinesLines = `{"time":"2030-01-01T00:00:09Z","machine":"ahead","unit":"a.service","text":"x"}
{"time":"2030-01-01T00:00:01Z","machine":"behind","unit":"a.service","text":"y"}
{"caughtUp":true}
`

func TestFollowedLogsGoOnFromEachMachinesLastLine(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	resumed := make(chan []string, 1)
	t.Setenv(tokenVariable, tokenFor(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("since") {
			resumed <- slices.Sorted(slices.Values(r.URL.Query()["after"]))
			interrupt()
		}
		fmt.Fprint(w, twoMachinesLines)
	}))
	if said, status := runQuietly(ctx, io.Discard, "logs", "-f", "a"); status != 0 {
		t.Fatal(said)
	}
	if after := <-resumed; !slices.Equal(after, []string{"ahead/2030-01-01T00:00:09Z", "behind/2030-01-01T00:00:01Z"}) {
		t.Errorf("it goes on after %q", after)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestLogsThatCannotBeWrittenFail(t *testing.T) {
	t.Setenv(tokenVariable, tokenFor(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, twoMachinesLines) }))
	for _, follow := range []string{"--follow=false", "--follow"} {
		if said, status := runQuietly(t.Context(), fullDisk{}, "logs", follow, "a"); status != 1 || !strings.Contains(said, "no space left") {
			t.Errorf("%s gives %d: %s", follow, status, said)
		}
	}
}

func TestWaitOutlastsTheLossOfEveryServer(t *testing.T) {
	p := persistence{answered: time.Now().Add(-2 * restartTimeout)}
	outcomes := []error{token.ErrNoServer, nil}
	attempt := func(context.Context) (err error) {
		err, outcomes = outcomes[0], outcomes[1:]
		return err
	}
	if err := p.retry(t.Context(), attempt, func(string) {}); err != nil {
		t.Error(err)
	}
}
