package forge

import (
	"net/url"
	"strings"
	"testing"
)

var locations = []struct{ kind, forgeURL, repo, want string }{
	{"github", "", "https://github.com/ops/cluster.git", "https://api.github.com/repos/ops/cluster"},
	{"GitHub", "", "git@github.com:ops/cluster.git", "https://api.github.com/repos/ops/cluster"},
	{"github", "", "ssh://git@ssh.github.com:443/ops/cluster/", "https://api.github.com/repos/ops/cluster"},
	{"github", "", "https://me:hunter2@Git.example.com:8443/ops/cluster", "https://git.example.com:8443/api/v3/repos/ops/cluster"},
	{"github", "", "acme@acme.ghe.com:ops/cluster.git", "https://api.acme.ghe.com/repos/ops/cluster"},
	{"github", "https://api.github.com", "git://mirror/ops/cluster", "https://api.github.com/repos/ops/cluster"},
	{"github", "https://api.github.com/repos/ops/cluster", "/srv/mirror.git", "https://api.github.com/repos/ops/cluster"},
	{"github", "https://github.com/ops/cluster.git", "/srv/mirror.git", "https://api.github.com/repos/ops/cluster"},
	{"gitlab", "", "git@gitlab.com:ops/eu/cluster.git", "https://gitlab.com/api/v4/projects/ops%2Feu%2Fcluster"},
	{"gitlab", "", "ssh://git@example.com:2222/ops/cluster.git", "https://example.com/api/v4/projects/ops%2Fcluster"},
	{"gitlab", "https://example.com/gitlab", "https://example.com/gitlab/ops/cluster.git", "https://example.com/gitlab/api/v4/projects/ops%2Fcluster"},
	{"gitlab", "https://example.com/gitlab/api/v4/", "git@example.com:ops/cluster.git", "https://example.com/gitlab/api/v4/projects/ops%2Fcluster"},
	{"gitlab", "https://example.com/a/b/api/v4/projects/ops%2Fcluster", "/srv/mirror.git", "https://example.com/a/b/api/v4/projects/ops%2Fcluster"},
	{"forgejo", "", "git@codeberg.org:ops/cluster.git", "https://codeberg.org/api/v1/repos/ops/cluster"},
	{"gitea", "", "https://example.com/git/ops/cluster.git", "https://example.com/git/api/v1/repos/ops/cluster"},
	{"gitea", "", "ssh://git@[2001:db8::1]:2222/ops/cluster.git", "https://[2001:db8::1]/api/v1/repos/ops/cluster"},
	{"gitea", "", "http://127.0.0.1:3000/ops/cluster.git", "http://127.0.0.1:3000/api/v1/repos/ops/cluster"},
	{"gitea", "https://example.com:3000/", "git@example.com:ops/cluster.git", "https://example.com:3000/api/v1/repos/ops/cluster"},

	{"hunter2", "", "git@github.com:ops/cluster.git", "give github, gitlab or gitea"},
	{"gitlab", "", "git@github.com:ops/cluster.git", "github.com needs --forge github"},
	{"gitea", "", "/srv/ops/cluster.git", "give its page"},
	{"gitea", "https://example.com", "/srv/ops/cluster.git", "give its page"},
	{"gitea", "", "git://example.com/cluster.git", "give its page"},
	{"gitea", "", "git@my forge:ops/cluster.git", "cannot be that of a URL"},
	{"gitea", "", "http://example.com/ops/cluster.git", "never sent over http://"},
	{"gitea", "hunter2", "git@example.com:ops/cluster.git", "write it as https://HOST"},
	{"gitea", "https://hunter2@example.com", "git@example.com:ops/cluster.git", "no credentials"},
	{"gitea", "https://example.com/api/v4", "git@example.com:ops/cluster.git", "the API of gitlab"},
}

func TestLocate(t *testing.T) {
	for _, c := range locations {
		address, err := Locate(c.kind, c.forgeURL, c.repo)
		switch {
		case err == nil && address.String() != c.want:
			t.Errorf("%v: got %s", c, address)
		case err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2")):
			t.Errorf("%v: %v", c, err)
		}
	}
}

func FuzzLocate(f *testing.F) {
	for _, c := range locations {
		f.Add(c.kind, c.forgeURL, c.repo)
	}
	f.Fuzz(func(t *testing.T, kind, forgeURL, repo string) {
		address, err := Locate(kind, forgeURL, repo)
		if err != nil {
			return
		}
		if u, err := url.Parse(address.String()); err != nil || u.User != nil || u.RawQuery+u.Fragment != "" {
			t.Errorf("%s is no plain URL: %v", address, err)
		}
	})
}
