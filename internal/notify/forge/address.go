package forge

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"steward/gitsync"
)

// Kind is a family of forges with one API.
type Kind string

// The kinds. Forgejo has Gitea's API.
const (
	GitHub Kind = "github"
	GitLab Kind = "gitlab"
	Gitea  Kind = "gitea"
)

var kindsByName = map[string]Kind{"github": GitHub, "gitlab": GitLab, "gitea": Gitea, "forgejo": Gitea}

// service is a public forge.
type service struct {
	kind Kind
	api  string
}

// services is keyed by each host name that a repository's or an API's address may have.
var services = map[string]service{
	"github.com":        {GitHub, "https://api.github.com"},
	"www.github.com":    {GitHub, "https://api.github.com"},
	"ssh.github.com":    {GitHub, "https://api.github.com"},
	"api.github.com":    {GitHub, "https://api.github.com"},
	"gitlab.com":        {GitLab, "https://gitlab.com/api/v4"},
	"altssh.gitlab.com": {GitLab, "https://gitlab.com/api/v4"},
	"codeberg.org":      {Gitea, "https://codeberg.org/api/v1"},
	"gitea.com":         {Gitea, "https://gitea.com/api/v1"},
}

// apiPaths has where each kind keeps its API, below the forge's own address.
var apiPaths = map[Kind]string{GitHub: "/api/v3", GitLab: "/api/v4", Gitea: "/api/v1"}

// Address is a repository in a forge's API.
type Address struct {
	Kind Kind
	// API has no slash at its end.
	API string
	// Repo is the owner and the name, or on GitLab the project's whole path.
	Repo string
}

// String is the repository's URL in the API. It holds no secret.
func (a Address) String() string {
	if a.Kind == GitLab {
		return a.API + "/projects/" + url.PathEscape(a.Repo)
	}
	return a.API + "/repos/" + (&url.URL{Path: a.Repo}).EscapedPath()
}

// site is where a forge is, and which repository there an address names.
type site struct {
	scheme, host string
	// root is the folder that the forge is served from, and repo the path below that. Either may be empty.
	root, repo string
}

// Locate works out the address from --forge, --forge-url and --repo. An error quotes neither of the first two,
// since a slip can put the token there.
func Locate(name, forgeURL, repo string) (Address, error) {
	kind, known := kindsByName[strings.ToLower(name)]
	if !known {
		return Address{}, errors.New("--forge: unknown kind of forge; give github, gitlab or gitea, and put an address in --forge-url")
	}
	s := siteOfRepo(kind, repo)
	if forgeURL != "" {
		given, err := siteOfURL(kind, forgeURL)
		if err != nil {
			return Address{}, fmt.Errorf("--forge-url: %w", err)
		}
		if given.repo == "" {
			given.repo = s.repoBelow(given.root)
		}
		s = given
	}
	if s.host == "" || !strings.Contains(s.repo, "/") {
		return Address{}, errors.New("--forge: --repo does not tell which repository on the forge it is; give its page as --forge-url https://HOST/OWNER/NAME")
	}
	api, err := s.api(kind)
	if err != nil {
		return Address{}, err
	}
	if u, err := url.Parse(api); err != nil || u.Hostname() == "" || strings.ContainsAny(api, "@?#") {
		return Address{}, errors.New("--forge: the host in --repo cannot be that of a URL; give the forge's address as --forge-url")
	}
	return Address{kind, api, s.repo}, nil
}

// siteOfRepo takes the forge of an SSH or a git:// address to speak HTTPS on the usual port. It is zero for a local repository.
func siteOfRepo(kind Kind, repo string) site {
	host, path, _ := strings.Cut(gitsync.Identity(repo), "/")
	if host == "" {
		return site{}
	}
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	s := site{scheme: "https", host: host}
	if u, err := url.Parse(strings.TrimSpace(repo)); err == nil && strings.HasPrefix(u.Scheme, "http") {
		s.scheme, s.host = u.Scheme, strings.ToLower(u.Host)
	}
	s.root, s.repo = splitPage(kind, path)
	return s
}

// siteOfURL takes the address of a forge, of its API, or of a repository in either.
func siteOfURL(kind Kind, address string) (site, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil, u.Hostname() == "", u.Scheme != "https" && u.Scheme != "http":
		return site{}, errors.New("write it as https://HOST, or as https://HOST/OWNER/NAME")
	case strings.ContainsAny(address, "@?#"):
		return site{}, errors.New("it may hold no credentials, query or fragment; put the token in --forge-token-file")
	}
	s := site{scheme: u.Scheme, host: strings.ToLower(u.Host)}
	path := strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git")
	for other, apiPath := range apiPaths {
		if other != kind && strings.HasSuffix("/"+path, apiPath) {
			return site{}, fmt.Errorf("%s is the API of %s, but --forge is %s", apiPath, other, kind)
		}
	}
	root, below, isAPI := strings.Cut("/"+path+"/", apiPaths[kind]+"/")
	switch {
	case isAPI:
		_, repo, _ := strings.Cut(strings.Trim(below, "/"), "/") // It follows "repos" or "projects".
		s.root, s.repo = strings.Trim(root, "/"), repo
	case strings.Contains(path, "/"):
		s.root, s.repo = splitPage(kind, path)
	default:
		s.root = path
	}
	return s, nil
}

// splitPage divides the path of a repository's page into the forge's folder and the repository. GitLab's groups nest,
// so there all of it is taken for the repository.
func splitPage(kind Kind, path string) (root, repo string) {
	parts := strings.Split(path, "/")
	if kind == GitLab || len(parts) <= 2 {
		return "", path
	}
	owner := len(parts) - 2
	return strings.Join(parts[:owner], "/"), strings.Join(parts[owner:], "/")
}

// repoBelow is the repository once the forge is known to be served from a folder.
func (s site) repoBelow(root string) string {
	if below, found := strings.CutPrefix(s.repo, root+"/"); found && strings.Contains(below, "/") {
		return below
	}
	return s.repo
}

func (s site) api(kind Kind) (string, error) {
	host := (&url.URL{Host: s.host}).Hostname()
	if public, is := services[host]; is {
		if public.kind != kind {
			return "", fmt.Errorf("--forge is %s, but %s needs --forge %s", kind, host, public.kind)
		}
		return public.api, nil
	}
	switch {
	case s.scheme != "https" && host != "localhost" && !net.ParseIP(host).IsLoopback():
		return "", errors.New("--forge: the token is never sent over http://; give the forge's https:// address as --forge-url")
	case kind == GitHub && strings.HasSuffix(host, ".ghe.com"):
		return "https://api." + strings.TrimPrefix(host, "api."), nil
	}
	root := url.URL{Scheme: s.scheme, Host: s.host, Path: "/" + s.root}
	return strings.TrimSuffix(root.String(), "/") + apiPaths[kind], nil
}
