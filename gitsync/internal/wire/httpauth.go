package wire

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"steward/gitsync/internal/failure"
	"steward/gitsync/internal/hostfile"
)

// rootCAs returns the system's authorities and those in file. With no file it
// returns nil, which crypto/tls takes for the system's.
func rootCAs(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	pem, err := hostfile.Read(file)
	if err != nil {
		return nil, fmt.Errorf("--git-ca-file: %w", err)
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !pool.AppendCertsFromPEM([]byte(pem)) {
		return nil, fmt.Errorf("--git-ca-file %q holds no PEM certificate", file)
	}
	return pool, nil
}

// basicAuth returns the credentials to send, or nil if there are none. A token
// comes before a password in the address.
func basicAuth(cfg Config) (*url.Userinfo, error) {
	token, err := readToken(cfg)
	if err != nil {
		return nil, err
	}
	if token == "" {
		return cfg.URL.User, nil
	}
	if strings.ContainsFunc(token, unicode.IsControl) {
		return nil, failure.Errorf(failure.Settings, "the token has several lines or control characters: give the token alone, in UTF-8")
	}
	return url.UserPassword(cmp.Or(cfg.Username, cfg.URL.User.Username(), "x-access-token"), token), nil
}

func readToken(cfg Config) (string, error) {
	if cfg.TokenFile == "" {
		return strings.TrimSpace(cfg.Token), nil
	}
	text, err := hostfile.Read(cfg.TokenFile)
	if err != nil {
		return "", failure.Errorf(failure.Settings, "--git-token-file: %w", err)
	}
	token := strings.TrimSpace(text)
	if token == "" {
		return "", failure.Errorf(failure.Settings, "--git-token-file %q is empty", cfg.TokenFile)
	}
	return token, nil
}
