package joined

import (
	"crypto/ed25519"
	"errors"
	"log/slog"
	"os"
	"testing"

	"steward/internal/enrol"
	"steward/internal/token"
)

// A host with neither servers nor a token in its settings is a lone machine, unless it was admitted.
func TestHostThatHasLostItsIdentityWaitsForAToken(t *testing.T) {
	admitted := identity{MachineID: "original", Seed: make([]byte, ed25519.SeedSize), Name: "web-1", Welcome: enrol.Welcome{Certificate: []byte("x")}}
	for cause, write := range map[string]func(stateDir string) error{
		"a copied disk":  func(stateDir string) error { return identityFile(stateDir).Save(admitted) },
		"a damaged file": func(stateDir string) error { return os.WriteFile(identityFile(stateDir).Path, []byte("{"), 0o600) },
	} {
		noToken := errors.New("no token")
		c := Config{StateDir: t.TempDir(), MachineID: "own", Name: "web-2", Log: slog.New(slog.DiscardHandler)}
		if err := write(c.StateDir); err != nil {
			t.Fatal(err)
		}
		c.Token = func() (token.Token, error) { return token.Token{}, noToken }
		if _, err := Open(c); !errors.Is(err, noToken) || !WasAdmitted(c.StateDir) {
			t.Errorf("%s: got %v, and the next start would be a lone machine's: %v", cause, err, !WasAdmitted(c.StateDir))
		}

		c.Token = func() (token.Token, error) { return token.Token{}, nil }
		host, err := Open(c)
		if err != nil {
			t.Fatal(err)
		}
		saved, err := identityFile(c.StateDir).Load()
		if err != nil || host.Name() != "web-2" || saved.isAdmitted() || saved.privateKey().Equal(admitted.privateKey()) {
			t.Errorf("%s: with a token it is %s, and has saved %+v (%v)", cause, host.Name(), saved, err)
		}
	}
}
