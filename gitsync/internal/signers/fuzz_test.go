package signers

import (
	"crypto/ed25519"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

// ownWords matches every error that parse may give. None has room for the file's text.
var ownWords = regexp.MustCompile(`^(--allowed-signers "file" lists no key|file:\d+: (` + strings.Join([]string{
	`not a valid OpenPGP public key: export it again with gpg --armor --export`,
	`certificates are not supported: list the signer's own key`,
	`the option "(namespaces|valid-after|valid-before)" is given twice`,
	`the options need the signer's name before them`,
	`want "NAME \[OPTIONS\] KEY-TYPE PUBLIC-KEY" or an armored OpenPGP public key`,
	`the option "cert-authority" is not supported: list the signers' own keys`,
	`an option is not supported: only namespaces, valid-after and valid-before are`,
	`the value of valid-(after|before) is not a time: want YYYYMMDD\[HHMM\[SS\]\]\[Z\]`,
}, "|") + `))$`)

func FuzzParse(f *testing.F) {
	public, err := ssh.NewPublicKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public())
	if err != nil {
		f.Fatal(err)
	}
	key := string(ssh.MarshalAuthorizedKey(public))
	f.Add(key)
	f.Add("# team\n\"a b\" namespaces=\"git,!x\",valid-after=\"20250101Z\" " + key)
	f.Add("me odd,odd " + key)
	f.Add(pgpBegin + "\n\nAAAA\n" + pgpEnd + "\nme " + key)
	f.Fuzz(func(t *testing.T, text string) {
		set, err := parse("file", text)
		if err != nil {
			if !ownWords.MatchString(err.Error()) {
				t.Fatalf("the error may quote the file: %v", err)
			}
			return
		}
		if len(set.ssh)+len(set.pgp) == 0 {
			t.Fatal("a file without a key was accepted")
		}
	})
}

// Only the gpgsig header may go unsigned: never another header, or any of the message.
func FuzzSplitSignature(f *testing.F) {
	f.Add("tree 1\ngpgsig a\n b\n \nother c\n d\n\ngpgsig e\n f\n")
	f.Add("gpgsig a\ngpgsig b\ngpgsig-sha256 c\n d")
	header := regexp.MustCompile(`(?m)^gpgsig .*(\n .*)*\n?`)
	f.Fuzz(func(t *testing.T, commit string) {
		headersEnd := strings.Index("\n"+commit, "\n\n")
		if headersEnd < 0 {
			headersEnd = len(commit)
		}
		want := header.ReplaceAllString(commit[:headersEnd], "") + commit[headersEnd:]
		if payload, _ := splitSignature(commit); payload != want {
			t.Fatalf("%q has the payload %q, want %q", commit, payload, want)
		}
	})
}
