package gitsync

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// scpLike matches Git's short form of an SSH address, [user@]host:path.
var scpLike = regexp.MustCompile(`^(?:([^@/:]+)@)?(\[[^\]/]+\]|[^@/:\[]+):(.*)$`)

// parseURL gives every form of address a scheme: file, git, http, https or ssh.
func parseURL(raw string) (*url.URL, error) {
	raw = strings.TrimSpace(raw)
	if raw == "" {
		return nil, errors.New("no repository: set --repo")
	}
	if !strings.Contains(raw, "://") {
		return parseShortURL(raw)
	}
	u, err := url.Parse(raw)
	switch {
	case err != nil, u.Scheme != "file" && strings.Contains(u.EscapedPath(), "@"):
		// The parser's own message would quote the password.
		return nil, badURL(raw, "is not a valid URL: percent-encode any @, /, # or ? in a name or password, and put only a port after the host's colon")
	case strings.ContainsAny(raw, "?#"):
		return nil, badURL(raw, "has a ? or #: use --branch, --path and --git-token-file")
	}
	switch u.Scheme {
	case "file":
		if u.Host != "" && u.Host != "localhost" || u.Path == "" {
			return nil, badURL(raw, "needs three slashes and an absolute path")
		}
		return &url.URL{Scheme: "file", Path: filepath.Clean(u.Path)}, nil
	case "git+ssh", "ssh+git", "ssh":
		u.Scheme = "ssh"
		if strings.HasPrefix(u.Path, "/~") {
			u.Path = u.Path[1:] // The path is relative to a home folder.
		}
	case "git", "http", "https":
	default:
		return nil, badURL(raw, "has an unknown scheme: use https://, ssh://, git:// or a local path")
	}
	if u.Hostname() == "" {
		return nil, badURL(raw, "has no host")
	}
	if _, ok := u.User.Password(); ok && u.Scheme == "ssh" {
		return nil, badURL(raw, "has a password, but SSH needs a key: use --ssh-key")
	}
	return u, nil
}

// parseShortURL takes an address without a scheme: [user@]host:path, or else a local path.
func parseShortURL(raw string) (*url.URL, error) {
	match := scpLike.FindStringSubmatch(raw)
	if match == nil {
		abs, err := filepath.Abs(raw)
		return &url.URL{Scheme: "file", Path: abs}, err
	}
	user, host, repoPath := match[1], match[2], match[3]
	switch {
	case strings.Contains(repoPath, "@"): // It reads as user:password@host/path.
		return nil, badURL(raw, "needs a scheme, such as https:// or ssh://")
	case repoPath == "":
		return nil, badURL(raw, "has no path after the colon")
	default:
		return &url.URL{Scheme: "ssh", User: url.User(user), Host: host, Path: repoPath}, nil
	}
}

func badURL(raw, problem string) error {
	return fmt.Errorf("--repo %q %s", Redact(raw), problem)
}

// Redact returns an address without its credentials. It works on the text, so
// that it also hides a password that makes the address invalid.
func Redact(address string) string {
	address = strings.TrimSpace(address)
	scheme, rest, ok := strings.Cut(address, "://")
	if !ok {
		if m := scpLike.FindStringSubmatch(address); m != nil && strings.Contains(m[3], "@") {
			return address[strings.LastIndex(address, "@")+1:]
		}
		return address
	}
	if at := strings.LastIndex(rest, "@"); at >= 0 && scheme != "file" {
		if strings.ContainsAny(rest[:at], "?#") {
			return scheme + "://(hidden)" // The secret may be on either side of the @.
		}
		// Over HTTP even the user's name may be a token.
		if !strings.Contains(scheme, "ssh") || strings.Contains(rest[:at], ":") {
			rest = rest[at+1:]
		}
	}
	if i := strings.IndexAny(rest, "?#"); i >= 0 {
		rest = rest[:i]
	}
	return scheme + "://" + rest
}

// Identity returns a repository's name with no scheme, user, secret, port or
// ".git", so that its SSH and HTTPS addresses compare equal.
func Identity(address string) string {
	u, err := parseURL(address)
	if err != nil {
		return Redact(address)
	}
	name := strings.TrimSuffix(path.Clean("/"+u.Path), ".git")
	return strings.ToLower(u.Hostname()) + strings.TrimSuffix(name, "/")
}

// CheckURL says why an address can be no repository's.
func CheckURL(address string) error {
	_, err := parseURL(address)
	return err
}
