package manifest

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/fstest"

	"filippo.io/age"
	"filippo.io/age/armor"
)

// armored is an age file for a key that nobody has.
const armored = `-----BEGIN AGE ENCRYPTED FILE-----
YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSAzMVhCL21BREIzcmwrYnJU
alp1TG5WWlNHbjBJMEFoSlZEZ0pKV1A0Y0NjCjkxbVE5RmdXdWtoUE40TDFCNnVG
cW9PVTNRSkFSV1NOeXpTb1JRMklCdjgKLS0tIDlnWThkRncwTDRxZ3RUSEZ1a2xj
OVNUUTdqbXpLbUlOT0ErYzZjQUtMcVUKrY4jJEcXCt9XOGUCEKRjOk4mqLM6RTqw
IBHEZ6f5ZSqQ
-----END AGE ENCRYPTED FILE-----
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var identity = must(age.GenerateHybridIdentity())

func encrypt(t *testing.T, text string, withArmor bool) string {
	t.Helper()
	return encryptTo(t, identity.Recipient(), text, withArmor)
}

func encryptTo(t *testing.T, recipient age.Recipient, text string, withArmor bool) string {
	t.Helper()
	var plain, wrapped bytes.Buffer
	write := func(w io.WriteCloser, data []byte) {
		if must(w.Write(data)); w.Close() != nil {
			t.Fatal("cannot encrypt")
		}
	}
	if write(must(age.Encrypt(&plain, recipient)), []byte(text)); !withArmor {
		return plain.String()
	}
	write(armor.NewWriter(&wrapped), plain.Bytes())
	return wrapped.String()
}

func TestSecretsAsPeopleSaveThem(t *testing.T) {
	text := encrypt(t, "hunter2", true)
	binary := string(must(io.ReadAll(armor.NewReader(strings.NewReader(text)))))
	versions := map[string]bool{}
	for _, saved := range []string{text, binary, strings.ReplaceAll(text, "\n", "\r\n"), byteOrderMark + text, "\n" + text + "\n", strings.TrimSpace(text)} {
		tree := files("-- units/a.service --\nRUN\n[X-Steward]\nSecrets=secrets/token.age\n")
		tree["secrets/token.age"] = &fstest.MapFile{Data: []byte(saved)}
		c := render(t, tree, "a.service")
		versions[c.Version] = true
		if got := must(io.ReadAll(must(age.Decrypt(bytes.NewReader(c.Secrets[0].Ciphertext), identity)))); string(got) != "hunter2" {
			t.Errorf("%q gives %q", saved, got)
		}
	}
	if len(versions) != 1 {
		t.Errorf("versions: %v", versions)
	}
}

func TestWhatMayLieInSecrets(t *testing.T) {
	passphrase := must(age.NewScryptRecipient("hunter2"))
	passphrase.SetWorkFactor(1)
	public := identity.Recipient().String()
	for _, c := range []struct{ name, data, want string }{
		{"README.md", "Keys start with AGE-SECRET-KEY-1...", ""},
		{".gitkeep", "", ""},
		{".gitattributes", "*.age binary", ""},
		{"recipients.txt", "# none yet\n", ""},
		{"keys/web.pub", "# web\r\n" + public + "\r\nssh-ed25519 AAAA web\r\n", ""},
		{"token", "hunter2", "not encrypted"},
		{"token.age", "", "not encrypted"},
		{".env", "A=hunter2", "not encrypted"},
		{"a/.b/token.bak", "hunter2", "not encrypted"},
		{"recipients.txt", public + "\nhunter2", "no public key"},
		{"README.md", "hunter2 " + identity.String(), "private key"},
		{"recipients.txt", public + "\n# " + identity.String(), "private key"},
		{"id", "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2", "private key"},
		{"token.age", armored + "hunter2", "armor is damaged"},
		{"token.age", armor.Header + "\nhunter2\n" + armor.Footer, "armor is damaged"},
		{"token.age", "age-encryption.org/v1\nhunter2\n", "header is damaged"},
		{"token.age", strings.ReplaceAll(encrypt(t, "", false), "\n", "\r\n"), "line endings"},
		{"token.age", encryptTo(t, passphrase, "", true), "passphrase"},
	} {
		repo, problems := load(fstest.MapFS{"secrets/" + c.name: {Data: []byte(c.data)}}, "")
		text := problems.String()
		if (repo != nil) != (c.want == "") || !strings.Contains(text, c.want) || strings.Contains(text, "hunter2") || strings.Contains(text, "KEY-") {
			t.Errorf("%s with %q: %s", c.name, c.data, text)
		}
	}
}
