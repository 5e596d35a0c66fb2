package gitsync

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// judge returns what is said of a new commit when the file holds allowed.
func judge(t *testing.T, w *workTree, firstKey string) func(commit, allowed string) error {
	file := tempFile(t, firstKey)
	s := open(t, Config{URL: w.dir, AllowedSigners: file})
	return func(commit, allowed string) error {
		write(t, file, allowed)
		_, usable := s.Snapshot(commit)
		_, err := s.Verify(commit)
		if err == nil {
			check(t, usable)
		}
		return err
	}
}

func TestAVerifiedCommitStaysUsableWithoutItsKey(t *testing.T) {
	t.Parallel()
	w := newWorkTree(t)
	otherKey, key := w.signWithSSH("ed25519"), w.signWithSSH("ed25519")
	unseen, seen := w.commit(files{"a": "1"}), w.commit(files{"a": "2"})
	cfg := Config{URL: w.dir, Dir: t.TempDir(), AllowedSigners: tempFile(t, `me valid-before="20990101Z" `+key)}
	s, err := Open(cfg)
	check(t, err)
	_, err = s.Snapshot(seen)
	check(t, err)
	if expires, err := s.Verify(seen); err != nil || expires.Year() != 2099 {
		t.Fatalf("the key expires at %v (%v)", expires, err)
	}
	check(t, s.Close())

	write(t, cfg.AllowedSigners, otherKey)
	s = open(t, cfg)
	_, err = s.Snapshot(seen)
	check(t, err)
	_, err = s.Verify(seen)
	wantUnsigned(t, err, "not in --allowed-signers")
	_, err = s.Snapshot(unseen)
	wantUnsigned(t, err, "not in --allowed-signers")
}

// This follows the ways that docs/git.md gives.
func TestCommitsThatAForgeMerges(t *testing.T) {
	t.Parallel()
	w := newWorkTree(t)
	key := w.signWithSSH("ed25519")
	keyFile := w.git("config", "user.signingKey")
	base := w.commit(files{"a": "1"})
	w.git("checkout", "-b", "change")
	change := w.commit(files{"a": "2"})
	w.git("checkout", "main")
	verdict := judge(t, w, key)

	w.signWithSSH("ed25519") // The forge has a key of its own.
	for _, byTheForge := range [][]string{
		{"merge", "--no-ff", "--no-edit", change},
		{"cherry-pick", change},
		{"cherry-pick", "--no-gpg-sign", change},
	} {
		w.git("reset", "--hard", base)
		w.env = []string{"GIT_COMMITTER_EMAIL=forge@example.com"}
		w.git(byTheForge...)
		w.env = nil
		wantUnsigned(t, verdict(w.git("rev-parse", "HEAD"), key), "do not allow the forge's key")
		w.git("commit", "--allow-empty", "--gpg-sign="+keyFile, "-m", "Release")
		check(t, verdict(w.git("rev-parse", "HEAD"), key))
	}
	w.git("switch", "--create", "release", base)
	w.git("merge", "--no-ff", "--no-edit", "--gpg-sign="+keyFile, change)
	check(t, verdict(w.git("rev-parse", "HEAD"), key))
	w.git("reset", "--hard", base)
	w.git("merge", "--ff-only", change)
	check(t, verdict(w.git("rev-parse", "HEAD"), key))
}

func wantUnsigned(t *testing.T, err error, words string) {
	t.Helper()
	wantIs(t, err, ErrUnsigned)
	wantCommitError(t, err, CommitUnsigned, words)
}

// tampered returns copies of a commit that keep its signature.
func (w *workTree) tampered(commit string) (copies []string) {
	raw := w.git("cat-file", "commit", commit) + "\n"
	for _, change := range [][2]string{
		{w.git("rev-parse", commit+"^{tree}"), w.git("mktree")},
		{"\ngpgsig ", "\nextra header\ngpgsig "},
		{"For a reason.", "For a reason.\ngpgsig more"},
	} {
		copies = append(copies, w.run(strings.Replace(raw, change[0], change[1], 1), "git", "hash-object", "-t", "commit", "-w", "--stdin"))
	}
	return copies
}

func (w *workTree) signWithSSH(kind string) (publicKey string) {
	file := filepath.Join(w.t.TempDir(), "key")
	w.run("", "ssh-keygen", "-t", kind, "-N", "", "-C", "a comment", "-f", file)
	w.git("config", "gpg.format", "ssh")
	w.git("config", "user.signingKey", file)
	w.git("config", "commit.gpgSign", "true")
	return w.run("", "cat", file+".pub")
}

func TestSSHSignatures(t *testing.T) {
	t.Parallel()
	w := newWorkTree(t)
	w.env = []string{"GIT_COMMITTER_DATE=2025-06-01T12:00:00Z"}
	unsigned := w.commit(files{"a": "1"})
	var key, other, commit string
	for _, kind := range []string{"rsa", "ecdsa", "ed25519"} {
		other, key = key, w.signWithSSH(kind)
		commit = w.commit(nil)
		check(t, judge(t, w, key)(commit, key))
	}
	verdict := judge(t, w, key)
	wantUnsigned(t, verdict(unsigned, key), "no signature")
	wantUnsigned(t, verdict(commit, other), "not in --allowed-signers")
	check(t, verdict(commit, byteOrderMark+"# team\r\n\r\nold valid-before=\"20200101\" "+key+"\r\n  \"a b\"\t"+key+"\r\n"))
	for _, copied := range w.tampered(commit) {
		wantUnsigned(t, verdict(copied, key), "does not match")
	}

	for options, words := range map[string]string{
		``: "", `namespaces="file,g?t"`: "", `Valid-After="20250101",valid-before="202506011200Z"`: "",
		`namespaces="file"`: "namespace", `namespaces="*,!git"`: "namespace", `namespaces="[g]it"`: "namespace",
		`valid-after="20250601120001Z"`: "not yet valid", `valid-before="20250530"`: "had expired",
	} {
		line := "me@example.com " + options + " " + key + "\n"
		if words == "" {
			check(t, verdict(commit, line))
		} else {
			wantUnsigned(t, verdict(commit, line), words)
		}
		gitSays := w.git("-c", "gpg.ssh.allowedSignersFile="+tempFile(t, line), "log", "-1", "--format=%G?")
		if (gitSays == "G") != (words == "") {
			t.Errorf("%s: git says %s", options, gitSays)
		}
	}

	for allowed, words := range map[string]string{
		"me cert-authority " + key: `:1: the option "cert-authority" is not supported`, "cert-authority " + key: "need the signer's name",
		`me valid-before="soon" ` + key: "not a time", `me namespaces="a",namespaces="git" ` + key: "twice",
		key + "\ns3cret": ":2: want", "# nobody": "lists no key", "-----BEGIN PGP PUBLIC KEY BLOCK-----\n" + key: "not a valid OpenPGP",
	} {
		err := verdict(commit, allowed)
		wantError(t, err, words)
		if errors.Is(err, ErrUnsigned) {
			t.Errorf("the commit is blamed for the file: %v", err)
		}
		_, err = Open(Config{URL: w.dir, Dir: t.TempDir(), AllowedSigners: tempFile(t, allowed)})
		wantError(t, err, words)
	}
}

func TestOpenPGPSignatures(t *testing.T) {
	t.Parallel()
	w := newWorkTree(t)
	sshKey := w.signWithSSH("ed25519")
	sshSigned := w.commit(files{"a": "1"})
	home := t.TempDir()
	check(t, os.Chmod(home, 0o700))
	w.env = []string{"GNUPGHOME=" + home}
	t.Cleanup(func() { w.run("", "gpgconf", "--kill", "gpg-agent") }) // only the agent of this GNUPGHOME
	w.git("config", "gpg.format", "openpgp")
	write(t, filepath.Join(home, "gpg.conf"), "faked-system-time 20250101T000000!\n")
	sign := func(name, algorithm, expiry string) (commit, key string) {
		w.run("", "gpg", "--batch", "--passphrase=", "--quick-generate-key", name, algorithm, "sign", expiry)
		w.git("config", "user.signingKey", name)
		return w.commit(nil), w.run("", "gpg", "--armor", "--export", name) + "\n"
	}
	first, firstKey := sign("first@example.com", "ed25519", "never")
	second, secondKey := sign("second@example.com", "rsa2048", "never")
	expired, expiredKey := sign("expired@example.com", "ed25519", "1d")

	verdict, all := judge(t, w, firstKey), firstKey+"me "+sshKey+"\n"+secondKey+expiredKey
	for _, commit := range []string{first, second, sshSigned} {
		check(t, verdict(commit, strings.ReplaceAll(all, "\n", "\r\n")))
	}
	wantUnsigned(t, verdict(second, firstKey), "not in --allowed-signers")
	wantUnsigned(t, verdict(expired, all), "expired")
	newcomer := open(t, Config{URL: w.dir, AllowedSigners: tempFile(t, all)})
	_, err := newcomer.Snapshot(expired)
	check(t, err)
	if expires, _ := newcomer.Verify(expired); expires.UTC().Format(time.DateOnly) != "2025-01-02" {
		t.Fatalf("the key expired at %v", expires)
	}
	for _, copied := range w.tampered(expired) {
		_, err := newcomer.Snapshot(copied)
		wantUnsigned(t, err, "signature is refused")
	}
	for _, copied := range w.tampered(first) {
		wantUnsigned(t, verdict(copied, all), "signature is refused")
	}

	fingerprint := w.git("log", "-1", "--format=%GF", first)
	revocation := w.run("", "cat", filepath.Join(home, "openpgp-revocs.d", fingerprint+".rev"))
	w.run(strings.Replace(revocation, ":-----BEGIN", "-----BEGIN", 1), "gpg", "--batch", "--import")
	revokedKey := w.run("", "gpg", "--armor", "--export", fingerprint)
	wantUnsigned(t, verdict(first, revokedKey), "revoked")
	wantUnsigned(t, verdict(first, firstKey+revokedKey), "revoked")
}
