package gitsync

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestEndedFetchIsCanceled(t *testing.T) {
	t.Parallel()
	w := newWorkTree(t)
	w.commit(nil)
	s := open(t, Config{URL: w.dir})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := s.Fetch(ctx)
	if failed, ok := errors.AsType[*FetchError](err); !ok || failed.Kind != FetchCanceled {
		t.Errorf("got %#v", err)
	}
	check(t, s.Close())
	wantFetchError(t, s, FetchCanceled, "canceled")
}

// firstError opens a source, fetches and takes a snapshot, and returns the first failure.
func firstError(t *testing.T, cfg Config) error {
	cfg.Dir = t.TempDir()
	s, err := Open(cfg)
	if err != nil {
		return err
	}
	defer s.Close()
	tip, err := s.Fetch(t.Context())
	if err != nil {
		return err
	}
	_, err = s.Snapshot(tip)
	return err
}

// Errors are shown to the whole cluster. So each setting that names a file is
// given files with a secret wherever one of the parsers might quote it, and then
// the secret in place of a path.
func TestErrorsNeverQuoteAHostsFiles(t *testing.T) {
	t.Parallel()
	const secret = "s3cret"
	w := newWorkTree(t)
	key := strings.TrimSuffix(w.signWithSSH("ed25519"), " a comment")
	w.signWithSSH("ed25519") // The commit is signed, but not by key.
	w.commit(nil)
	keyType, keyData, _ := strings.Cut(key, " ")
	armored := func(kind, body string) string {
		return fmt.Sprintf("-----BEGIN %s-----\n%s\n-----END %[1]s-----\n", kind, body)
	}
	texts := []string{
		secret,
		secret + "\n" + secret,
		secret + " " + secret + " " + secret,
		strings.Repeat(secret, 20_000),
		"@" + secret + " host " + key,
		"@revoked @" + secret + " " + key,
		"|" + secret + "|AAAA|AAAA " + key,
		"host " + secret + " " + keyData,
		"host " + keyType + " " + secret,
		"host " + keyType + " AAAABnMzY3JldA==", // a key whose type is the secret
		secret + " " + key + " " + secret,
		"me " + secret + " " + key,
		"me " + secret + "," + secret + " " + key,
		`me valid-after="` + secret + `" ` + key,
		`me namespaces="` + secret + `" ` + key,
		armored(secret, "AAAA"),
		armored("CERTIFICATE", secret),
		armored("OPENSSH PRIVATE KEY", secret),
		armored("PGP PUBLIC KEY BLOCK", secret),
		armored("PGP PUBLIC KEY BLOCK", armored(secret, "\nAAAA")),
	}

	echo := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, token, _ := r.BasicAuth()
		http.Error(w, "bad token "+token, http.StatusUnauthorized)
	}))
	t.Cleanup(echo.Close)
	echoCA := tempFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: echo.Certificate().Raw})))

	overSSH := func(t *testing.T) Config {
		f := serve(t, "ssh")
		f.commit(nil)
		return f.cfg
	}
	overHTTPS := func(*testing.T) Config { return Config{URL: echo.URL, CAFile: echoCA} }
	fromFolder := func(*testing.T) Config { return Config{URL: w.dir} }

	for _, c := range []struct {
		setting string
		base    func(*testing.T) Config
		set     func(cfg *Config, path string)
	}{
		{"git-token-file", overHTTPS, func(cfg *Config, path string) { cfg.TokenFile = path }},
		{"git-ca-file", overHTTPS, func(cfg *Config, path string) { cfg.CAFile = path }},
		{"ssh-key", overSSH, func(cfg *Config, path string) { cfg.SSHKey = path }},
		{"known-hosts", overSSH, func(cfg *Config, path string) { cfg.KnownHosts = path }},
		{"allowed-signers", fromFolder, func(cfg *Config, path string) { cfg.AllowedSigners = path }},
	} {
		t.Run(c.setting, func(t *testing.T) {
			cfg := c.base(t)
			for _, text := range texts {
				for _, path := range []string{tempFile(t, text), text} {
					c.set(&cfg, path)
					err := firstError(t, cfg)
					if err == nil {
						t.Errorf("%.60q is accepted", text)
					} else if strings.Contains(err.Error(), secret) {
						t.Errorf("%.60q is quoted in: %.300s", text, err)
					}
				}
			}
		})
	}
}
