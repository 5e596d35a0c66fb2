package testenv

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// GiteaRepo is the one repository of a [Gitea].
const GiteaRepo = "ops/cluster"

// giteaDir is where Gitea sees its folder. It runs as nobody, who cannot enter the scratch directory.
const giteaDir = "/mnt"

const giteaSettings = `[server]
PROTOCOL = https
HTTP_ADDR = %[1]s
HTTP_PORT = %[2]s
ROOT_URL = https://%[1]s:%[2]s/
CERT_FILE = %[3]s/cert.pem
KEY_FILE = %[3]s/key.pem
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[repository]
ENABLE_PUSH_CREATE_USER = true
[log]
LEVEL = warn
`

// Gitea is a real forge. Its repository is private, and is made by the first push.
type Gitea struct {
	*Server
	// URL is the forge's own. WriteToken and ReadToken have the scopes write:repository and read:repository.
	URL, WriteToken, ReadToken string
	// CAFile is a path in the hosts.
	CAFile string

	cert certificate
	dir  string
}

// Gitea starts the gitea that is on the PATH. Debian has none, so without one it skips the test.
func (e *Env) Gitea() *Gitea {
	e.t.Helper()
	program, err := exec.LookPath("gitea")
	if err != nil {
		e.t.Skipf("this test needs a gitea on the PATH")
	}
	s := e.newServer("gitea")
	g := &Gitea{Server: s, URL: "https://" + s.Address, cert: e.newCertificate(), dir: e.mkdir(s.name)}
	g.CAFile = e.share(s.name+"-ca.pem", g.cert.authority)
	e.mkdir(s.name, "custom/conf")
	for name, content := range map[string][]byte{
		"custom/conf/app.ini": fmt.Appendf(nil, giteaSettings, HubIP, s.port(), giteaDir), "cert.pem": g.cert.cert, "key.pem": g.cert.key, "ca.pem": g.cert.authority,
	} {
		e.check(os.WriteFile(filepath.Join(g.dir, name), content, 0o600))
	}
	e.must(command("chown", "-R", "nobody", g.dir))
	gitea := func(args ...string) []string {
		return append([]string{
			"unshare", "--mount", "sh", "-c", `mount --bind "$0" ` + giteaDir + ` && cd / && exec "$@"`, g.dir,
			"setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups", "env", "USER=nobody", "HOME=" + giteaDir, "GITEA_WORK_DIR=" + giteaDir, program,
		}, args...)
	}
	run := func(args ...string) string { return e.must(e.hub.enter("--net", gitea(args...)...)) }
	run("migrate")
	run("admin", "user", "create", "--username=ops", "--email=ops@example.com", "--random-password", "--must-change-password=false")
	g.WriteToken = run("admin", "user", "generate-access-token", "--username=ops", "--token-name=write", "--scopes=write:repository", "--raw")
	g.ReadToken = run("admin", "user", "generate-access-token", "--username=ops", "--token-name=read", "--scopes=read:repository", "--raw")
	s.args = gitea("web")
	s.Start()
	return g
}

// Take pushes a repository's last commit to the forge's branch main.
func (g *Gitea) Take(r *Repo) {
	g.env.t.Helper()
	g.env.must(g.env.hub.enter("--net", gitCommand("-C", r.Dir, "-c", "http.sslCAInfo="+filepath.Join(g.dir, "ca.pem"),
		"push", "--force", "https://ops:"+g.WriteToken+"@"+g.Address+"/"+GiteaRepo+".git", "HEAD:main")...))
}

// Call makes a request of the API, with a path below the repository's, and returns the answer's body.
func (g *Gitea) Call(method, path, body string) string {
	e := g.env
	e.t.Helper()
	request, err := http.NewRequest(method, g.URL+"/api/v1/repos/"+GiteaRepo+path, strings.NewReader(body))
	e.check(err)
	request.Header = http.Header{"Authorization": {"Bearer " + g.WriteToken}, "Content-Type": {"application/json"}}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(g.cert.authority)
	client := &http.Client{Timeout: patience, Transport: &http.Transport{DialContext: e.Dial, DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}}}
	response, err := client.Do(request)
	e.check(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	e.check(err)
	if response.StatusCode/100 != 2 {
		e.t.Fatalf("testenv: Gitea answers %s to %s %s: %s", response.Status, method, path, answer)
	}
	return string(answer)
}
