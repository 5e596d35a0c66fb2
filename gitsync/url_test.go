package gitsync

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestIdentity(t *testing.T) {
	for want, addresses := range map[string][]string{
		"example.com/team/repo": {
			"https://example.com/team/repo", "https://me:s3cret@Example.com:8443/team/repo.git/", " git@example.com:team/repo.git\n",
			"ssh://git@example.com:2222/team/repo.git", "git://example.com/team/repo", "example.com:/team/repo",
		},
		"/srv/repo": {"/srv/repo", "/srv/repo.git", "/srv/repo/.git", "file:///srv/repo/"},
		"::1/repo":  {"git@[::1]:repo", "https://[::1]:8443/repo"},
	} {
		for _, address := range addresses {
			if got := Identity(address); got != want {
				t.Errorf("%q is %q, want %q", address, got, want)
			}
		}
	}
}

func TestRedactLeavesPlainAddresses(t *testing.T) {
	for _, address := range []string{"git@example.com:a.git", "ssh://git@example.com:22/a", "https://example.com/a", "/srv/a@b", "file:///srv/a@b"} {
		if got := Redact(address); got != address {
			t.Errorf("%q became %q", address, got)
		}
	}
}

func TestSecretsInAddressesStayHidden(t *testing.T) {
	forms := []string{"https://me:%s@example.com/a", "https://%s@example.com/a", "ssh://me:%s@example.com/a", "me:%s@example.com/a", "https://example.com/a?token=%s"}
	noise := rapid.StringOfN(rapid.RuneFrom([]rune(`a1@/:#?% []`)), 0, 3, -1)
	rapid.Check(t, func(t *rapid.T) {
		address := fmt.Sprintf(rapid.SampledFrom(forms).Draw(t, "form"), noise.Draw(t, "before")+"s3cret"+noise.Draw(t, "after"))
		u, err := parseURL(address)
		shown := fmt.Sprint(Redact(address), Identity(address), err)
		if err == nil {
			shown += u.Host + u.Path
		}
		if strings.Contains(shown, "s3cret") {
			t.Fatalf("%q shows as %s", address, shown)
		}
	})
}

func FuzzParseURL(f *testing.F) {
	for _, address := range []string{"https://me:pw@example.com:8443/a.git", "git@[::1]:a", "ssh://example.com/~me/a", "file:///a", "a/b", "x://?#@"} {
		f.Add(address)
	}
	f.Fuzz(func(t *testing.T, address string) {
		u, err := parseURL(address)
		if err != nil {
			return
		}
		if !slices.Contains([]string{"file", "git", "http", "https", "ssh"}, u.Scheme) || (u.Host == "") != (u.Scheme == "file") {
			t.Fatalf("%q is read as %#v", address, u)
		}
		redacted, err := parseURL(Redact(address))
		if err != nil || redacted.Host != u.Host || redacted.Path != u.Path {
			t.Fatalf("%q is redacted to another repository, %q: %v", address, Redact(address), err)
		}
		if _, ok := redacted.User.Password(); ok {
			t.Fatalf("%q keeps its password in %q", address, Redact(address))
		}
	})
}

func TestWrongConfiguration(t *testing.T) {
	for _, c := range []struct {
		cfg   Config
		words string
	}{
		{Config{}, "set --repo"},
		{Config{URL: "http://example.com/a", Token: "s3cret"}, "never sent unencrypted"},
		{Config{URL: "http://me:s3cret@example.com/a"}, "never sent unencrypted"},
		{Config{URL: "git://example.com/a", TokenFile: "token"}, "never sent unencrypted"},
		{Config{URL: "https://example.com/a", Token: "s3cret", TokenFile: "token"}, "keep one"},
		{Config{URL: "https://example.com/a", CAFile: tempFile(t, "text")}, "no PEM certificate"},
		{Config{URL: "ssh://git@example.com:team/a"}, "only a port"},
		{Config{URL: "ftp://example.com/a"}, "unknown scheme"},
		{Config{URL: "file://srv/a"}, "three slashes"},
		{Config{URL: "/a", Path: "../b"}, "not a folder inside"},
		{Config{URL: "/a", Branch: "a..b"}, "not a valid branch"},
	} {
		c.cfg.Dir = t.TempDir()
		_, err := Open(c.cfg)
		wantError(t, err, c.words)
	}
}
