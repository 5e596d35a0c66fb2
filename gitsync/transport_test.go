package gitsync

import (
	"context"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"steward/gitsync/internal/hostfile"
	"steward/testenv"
)

// expected is the failure that a case should end in.
type expected struct {
	kind  FetchKind
	words string
}

func TestConnectionIsKept(t *testing.T) {
	eachTransport(t, []string{"https", "ssh", "old-https", "old-ssh"}, func(t *testing.T, f *fixture) {
		s := open(t, f.cfg)
		for range 3 {
			wantTip(t, s, f.commit(nil))
			wantTip(t, s, f.tip)
		}
		if n := f.dials.Load(); n != 1 {
			t.Errorf("%d connections, want 1", n)
		}
		f.stop()
		f.server.Start()
		wantTip(t, s, f.commit(nil))
	})
}

func TestFetchTakesOnlyWhatIsNew(t *testing.T) {
	eachTransport(t, []string{"git", "old-git"}, func(t *testing.T, f *fixture) {
		s := open(t, f.cfg)
		base := f.commit(files{"a": "1", "b": "2", "c": "3"})
		wantTip(t, s, f.commit(files{"a": "4"}))
		tip := f.commitOn(base, files{"a": "5"})
		f.prune()
		wantTip(t, s, tip)
		pack, err := os.ReadFile(packFiles(t, s)[1])
		check(t, err)
		if n := binary.BigEndian.Uint32(pack[8:]); n != 3 || f.Requests() != 2 {
			t.Errorf("%d objects and %d requests; want a commit, a tree and a file, and 2 requests", n, f.Requests())
		}
	})
}

func TestPollAsksForTheOneBranch(t *testing.T) {
	eachTransport(t, append([]string{"git", "https", "ssh"}, oldServers...), func(t *testing.T, f *fixture) {
		const pullRequests, bytesPerRef = 1000, 60
		base := f.commit(nil)
		f.remote.git("branch", "main-too")
		f.remote.git("tag", "main")
		f.addPullRequests(t, pullRequests)
		tip := f.commit(nil)
		f.cfg.Dir = ""
		for _, f.cfg.Branch = range []string{"", "main"} {
			s := open(t, f.cfg)
			wantTip(t, s, tip)
			received := f.bytesDuring(func() { wantTip(t, s, tip) })
			if isOld := strings.Contains(t.Name(), "/old-"); isOld && received < pullRequests*bytesPerRef {
				t.Errorf("the server sent only %d bytes, so it is not an old one", received)
			} else if !isOld && received > 2000 {
				t.Errorf("an idle poll of %q took %d bytes", f.cfg.Branch, received)
			}
		}
		f.cfg.Branch = "main-too"
		wantTip(t, open(t, f.cfg), base)
		f.cfg.Branch = "mai"
		wantFetchError(t, open(t, f.cfg), FetchNoBranch, "the repository has main, main-too")
	})
}

func TestShallowServer(t *testing.T) {
	eachTransport(t, []string{"https", "old-https"}, func(t *testing.T, f *fixture) {
		f.commit(files{"a": "1"})
		edge := f.commit(files{"a": "2"})
		write(t, filepath.Join(f.bare(), "shallow"), edge+"\n")
		s := open(t, f.cfg)
		s.maxPacks = 1
		wantTip(t, s, edge)
		wantTip(t, s, f.commit(files{"a": "3"}))
		s.background.Wait()
		wantFile(t, snapshot(t, s, edge), "a", "2")
		if clone := s.store.Current(); clone.Damaged() || len(clone.Usage()) != 1 {
			t.Errorf("the compaction left %v, damaged: %v", clone.Usage(), clone.Damaged())
		}
	})
}

func TestHTTPSCredentials(t *testing.T) {
	t.Parallel()
	f := serve(t, "https")
	tip := f.commit(nil)
	token, err := hostfile.Read(f.cfg.TokenFile)
	check(t, err)
	token = strings.TrimSpace(token)
	with := func(change func(*Config)) *Source {
		cfg := f.cfg
		cfg.Dir, cfg.TokenFile = "", ""
		change(&cfg)
		return open(t, cfg)
	}
	inURL := func(secret string) func(*Config) {
		return func(c *Config) { c.URL = strings.Replace(c.URL, "//", "//me:"+secret+"@", 1) }
	}
	wantFetchError(t, with(func(*Config) {}), FetchAuthentication, "wants credentials")
	wantFetchError(t, with(func(c *Config) { c.CAFile = "" }), FetchTLS, "unknown authority")
	wantFetchError(t, with(inURL("s3cret")), FetchAuthentication, "refused the credentials")
	wantTip(t, with(inURL(token)), tip)
	wantTip(t, with(func(c *Config) { c.Token = token }), tip)

	file := filepath.Join(t.TempDir(), "token")
	s := with(func(c *Config) { c.TokenFile = file })
	wantFetchError(t, s, FetchSettings, "no such file")
	for text, want := range map[string]expected{
		"\n":         {FetchSettings, "is empty"},
		"me\ns3cret": {FetchSettings, "several lines"},
		"s3cret":     {FetchAuthentication, "refused the credentials"},
	} {
		write(t, file, text)
		wantFetchError(t, s, want.kind, want.words)
	}
	write(t, file, byteOrderMark+token+" \r\n")
	wantTip(t, s, tip)
}

func TestHTTPRedirectsAndStrangeAnswers(t *testing.T) {
	t.Parallel()
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request came unencrypted") }))
	defer plain.Close()
	other := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("another server was given the token")
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer other.Close()
	mux := http.NewServeMux()
	mux.Handle("/plain/", http.RedirectHandler(plain.URL+"/?s3cret", http.StatusFound))
	mux.Handle("/other/", http.RedirectHandler(other.URL, http.StatusFound))
	mux.Handle("/loop/", http.RedirectHandler("/loop/", http.StatusFound))
	mux.HandleFunc("/page/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") })
	mux.HandleFunc("/silent/", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	front := httptest.NewUnstartedServer(mux)
	front.Config.ErrorLog = log.New(io.Discard, "", 0)
	front.StartTLS()
	defer front.Close()
	ca := tempFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))

	for url, want := range map[string]expected{
		front.URL + "/plain":                           {FetchTLS, "unencrypted"},
		front.URL + "/other":                           {FetchAuthentication, "not given the token"},
		front.URL + "/loop":                            {FetchProtocol, "too often"},
		front.URL + "/page":                            {FetchProtocol, "not from a Git server"},
		front.URL + "/silent":                          {FetchUnreachable, "sent nothing"},
		strings.Replace(plain.URL, "http", "https", 1): {FetchTLS, "does not speak TLS"},
	} {
		s := open(t, Config{URL: url, Token: "s3cret", CAFile: ca})
		if want.words == "sent nothing" {
			s.server.StallTimeout = 200 * time.Millisecond
		}
		wantFetchError(t, s, want.kind, want.words)
	}
}

func TestSSHKeys(t *testing.T) {
	f := serve(t, "ssh")
	tip := f.commit(nil)
	w := &workTree{t: t, dir: t.TempDir()}
	newKey := func(name, kind, passphrase string) (file, knownHosts string) {
		w.run("", "ssh-keygen", "-t", kind, "-N", passphrase, "-f", name)
		host := strings.Fields(w.run("", "cat", f.cfg.KnownHosts))[0]
		return filepath.Join(w.dir, name), tempFile(t, host+" "+w.run("", "cat", name+".pub"))
	}
	revoked := tempFile(t, "@revoked "+w.run("", "cat", f.cfg.KnownHosts))
	stranger, changed := newKey("a", "ed25519", "")
	locked, otherType := newKey("b", "ecdsa", "s3cret")
	t.Setenv("HOME", w.dir)
	for want, paths := range map[expected][2]string{
		{FetchAuthentication, "refused the SSH key"}:      {stranger, f.cfg.KnownHosts},
		{FetchSettings, "has a passphrase"}:               {locked, f.cfg.KnownHosts},
		{FetchSettings, "not the .pub file"}:              {stranger + ".pub", f.cfg.KnownHosts},
		{FetchSettings, "there is no SSH key"}:            {"", f.cfg.KnownHosts},
		{FetchHostKey, "is unknown (ssh-ed25519 SHA256:"}: {f.cfg.SSHKey, ""},
		{FetchHostKey, "is revoked"}:                      {f.cfg.SSHKey, revoked},
		{FetchHostKey, "has changed (now"}:                {f.cfg.SSHKey, changed},
		{FetchHostKey, "has changed to another type"}:     {f.cfg.SSHKey, otherType},
	} {
		s := open(t, Config{URL: f.cfg.URL, SSHKey: paths[0], KnownHosts: paths[1], dial: f.cfg.dial})
		wantFetchError(t, s, want.kind, want.words)
	}

	sshDir := filepath.Join(w.dir, ".ssh")
	check(t, os.Mkdir(sshDir, 0o700))
	w.run("", "cp", f.cfg.SSHKey, sshDir+"/id_ed25519")
	w.run("", "cp", f.cfg.KnownHosts, sshDir+"/known_hosts")
	w.run("", "ssh-keygen", "-H", "-f", sshDir+"/known_hosts")
	wantTip(t, open(t, Config{URL: f.cfg.URL, dial: f.cfg.dial}), tip)
}

// A forge lets in every key that it knows, and only then asks whether that may read the repository.
func TestReplacedSSHKeyIsUsed(t *testing.T) {
	t.Parallel()
	f := serve(t, "ssh")
	tip := f.commit(nil)
	w := &workTree{t: t, dir: t.TempDir()}
	authorizedKeys := f.server.(*testenv.GitSSH).AuthorizedKeys
	allowed := w.run("", "cat", authorizedKeys) + "\n"
	w.run("", "ssh-keygen", "-t", "ed25519", "-N", "", "-f", "other")
	other := w.run("", "cat", "other.pub") + "\n"
	withoutAccess := `command="no access" ` // git-shell refuses this, and quotes it.
	write(t, authorizedKeys, allowed+withoutAccess+other)

	goodKey := f.cfg.SSHKey
	f.cfg.SSHKey = filepath.Join(w.dir, "key")
	useKey := func(file string) { w.run("", "cp", file, f.cfg.SSHKey) }
	useKey("other")
	s := open(t, f.cfg)
	wantFetchError(t, s, FetchRefused, "no access")
	useKey(goodKey)
	if got, err := s.Fetch(t.Context()); got != tip {
		t.Fatalf("with the new key: %v", err)
	}

	// The key counts at once even if the old one still works, and so do rights that it is given later.
	useKey("other")
	wantFetchError(t, s, FetchRefused, "no access")
	write(t, authorizedKeys, other)
	wantTip(t, s, tip)

	write(t, f.cfg.KnownHosts, "")
	wantFetchError(t, s, FetchHostKey, "is unknown")
}

func TestReplacedAuthorityIsUsed(t *testing.T) {
	t.Parallel()
	f := serve(t, "https")
	tip := f.commit(nil)
	right, err := hostfile.Read(f.cfg.CAFile)
	check(t, err)
	wrong, err := hostfile.Read(f.shared(f.HTTPS().CAFile))
	check(t, err)
	s := open(t, f.cfg)
	wantTip(t, s, tip)
	write(t, f.cfg.CAFile, wrong)
	wantFetchError(t, s, FetchTLS, "unknown authority")
	write(t, f.cfg.CAFile, "s3cret")
	wantFetchError(t, s, FetchSettings, "holds no PEM certificate")
	write(t, f.cfg.CAFile, right)
	wantTip(t, s, tip)
}

func TestSlowFetchFinishes(t *testing.T) {
	w := newWorkTree(t)
	tip := w.commit(files{"a": "1"})
	request := fmt.Sprintf("0040want %s side-band-64k\n00000009done\n", tip)
	recorded := w.run(request, "git", "upload-pack", ".")
	split := strings.Index(recorded, "0008NAK")
	synctest.Test(t, func(t *testing.T) {
		dial := func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			go io.Copy(io.Discard, far) //nolint:errcheck // ends when the fetch closes its end
			go func() {
				for _, answer := range []string{recorded[:split], recorded[split:]} {
					for chunk := range slices.Chunk([]byte(answer), 20) {
						time.Sleep(19 * time.Second)
						_, _ = far.Write(chunk)
					}
				}
			}()
			return near, nil
		}
		wantTip(t, open(t, Config{URL: "git://example.com/repo", dial: dial}), tip)
	})
}
