package secrets

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"filippo.io/age/armor"
	"golang.org/x/crypto/ssh"

	"steward/internal/agekey"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ageKey() agekey.Keys {
	return must(agekey.Parse([]byte(must(age.GenerateX25519Identity()).String()), nil)) //nolint:staticcheck // a post-quantum key cannot share a list with SSH keys
}

func sshKey() agekey.Keys {
	_, private, _ := ed25519.GenerateKey(nil)
	return must(agekey.Parse(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, ""))), nil))
}

type workTree struct {
	*Tree
	t   *testing.T
	dir string
}

func newWorkTree(t *testing.T) workTree {
	dir := t.TempDir()
	w := workTree{must(Open(dir)), t, dir}
	t.Cleanup(func() { _ = w.Close() })
	w.write("steward.yaml", "")
	return w
}

func (w workTree) write(name, text string) {
	w.t.Helper()
	path := filepath.Join(w.dir, name)
	if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(text), 0o644) != nil {
		w.t.Fatal("cannot write", name)
	}
}

func (w workTree) list(name string, readers ...agekey.Keys) {
	text := "\ufeff# Who may read\r\n\r\n"
	for _, keys := range readers {
		text += keys.Public[0] + "\r\n"
	}
	w.write(name, text)
}

func (w workTree) set(name, plain string) error {
	_, err := w.Set(name, func() ([]byte, error) { return []byte(plain), nil })
	return err
}

// read returns a secret's plaintext, or nothing if the keys do not open it.
func (w workTree) read(file string, keys agekey.Keys) string {
	r, err := age.Decrypt(armor.NewReader(bytes.NewReader(must(w.root.ReadFile(file)))), keys.Identities...)
	if err != nil {
		return ""
	}
	return string(must(io.ReadAll(r)))
}

func (w workTree) files() map[string]string {
	files := map[string]string{}
	_ = fs.WalkDir(w.root.FS(), ".", func(path string, _ fs.DirEntry, _ error) error {
		data, _ := w.root.ReadFile(path)
		files[path] = string(data)
		return nil
	})
	return files
}

func TestRekeyGivesEachSecretToItsListAndNobodyElse(t *testing.T) {
	w, random := newWorkTree(t), rand.New(rand.NewPCG(1, 2))
	operator, others := ageKey(), []agekey.Keys{ageKey(), sshKey(), sshKey()}
	listOf := map[string]string{
		"secrets/a.age": "secrets/recipients.txt", "secrets/test/a.age": "secrets/recipients.txt",
		"secrets/prod/eu/a.age": "secrets/prod/recipients.txt", "secrets/prod/b.age": "secrets/prod/b.recipients",
	}
	for _, list := range listOf {
		w.list(list, operator)
	}
	// These are no lists, and do not look as if they were meant to be.
	w.list("secrets/recipients.txt~", others...)
	w.list("secrets/a.pub", others...)
	for file := range listOf {
		if err := w.set(file, "\x00 of "+file+"\r\n"); err != nil {
			t.Fatal(err)
		}
	}
	for range 10 {
		reader := map[string]int{}
		for _, list := range []string{"secrets/recipients.txt", "secrets/prod/recipients.txt", "secrets/prod/b.recipients"} {
			reader[list] = random.IntN(len(others))
			w.list(list, operator, others[reader[list]])
		}
		if written, err := w.Rekey(operator, false); err != nil || len(written) != len(listOf) {
			t.Fatal(written, err)
		}
		for file, list := range listOf {
			for i, keys := range others {
				if reads := w.read(file, keys) == "\x00 of "+file+"\r\n"; reads != (i == reader[list]) {
					t.Fatalf("key %d reads %s: %t; its list has key %d", i, file, reads, reader[list])
				}
			}
		}
	}
}

func TestRekeyFindsWhatAClusterReads(t *testing.T) {
	w, operator, added := newWorkTree(t), ageKey(), sshKey()
	w.list("secrets/recipients.txt", operator)
	if err := w.set("a", "hush"); err != nil || w.root.Symlink("a.age", "secrets/link.age") != nil {
		t.Fatal(err)
	}
	w.write("app/b.age", w.files()["secrets/a.age"])
	w.write("units/a.service", "[Service]\nExecStart=/bin/true\n")
	w.write("envs/prod.yaml", "presets: [{units: a.service, set: {X-Steward: {Secrets: app/b.age}}}]\n")
	w.list("secrets/recipients.txt", operator, added)
	if written, err := w.Rekey(operator, false); err != nil || len(written) != 2 {
		t.Fatal(written, err)
	}
	if w.read("app/b.age", added) != "hush" || w.read("secrets/link.age", added) != "hush" || must(w.root.Readlink("secrets/link.age")) != "a.age" {
		t.Error("a secret outside secrets/, or behind a symlink, is not for the new key")
	}
}

func TestFailuresChangeNothing(t *testing.T) {
	operator, stranger := ageKey(), sshKey()
	rekey := func(w workTree) error {
		_, err := w.Rekey(operator, false)
		return err
	}
	set := func(name, plain string) func(workTree) error {
		return func(w workTree) error { return w.set(name, plain) }
	}
	ownList := func(text string) func(workTree) { return func(w workTree) { w.write("secrets/z.recipients", text) } }
	listAt := func(name string) func(workTree) { return func(w workTree) { w.list(name, operator) } }
	for _, c := range []struct {
		want    string
		prepare func(workTree)
		do      func(workTree) error
	}{
		{"standard input is empty", nil, set("z", "")},
		{"standard input is empty", nil, set("z", "\n")},
		{"limited to 1000 KiB", nil, set("z", strings.Repeat("x", MaxSize+1))},
		{"invalid name", nil, set("../z", "hush")},
		{"invalid name", nil, set("z=hush", "hush")},
		{"z.recipients lists no key", ownList("# nobody\n"), set("z", "hush")},
		{"z.recipients:2: it is no public key", ownList("\nhush\n"), set("z", "hush")},
		{"z.recipients:1: it is no public key", ownList(operator.Public[0][:40]), rekey},
		{"cannot read the recipients", func(w workTree) { _ = w.root.Symlink("gone", "secrets/z.recipients") }, set("z", "hush")},
		{"secrets/z.recipient would not be read", listAt("secrets/z.recipient"), set("z", "hush")},
		{"secrets/z.age.recipients would not be read", listAt("secrets/z.age.recipients"), rekey},
		{"secrets/recipients-prod.txt would not be read", listAt("secrets/recipients-prod.txt"), rekey},
		{"secrets/prod/Recepients.txt would not be read", listAt("secrets/prod/Recepients.txt"), set("prod/eu/z", "hush")},
		{"secrets/y.recipients is the list of secrets/y.age, which is not there", listAt("secrets/y.recipients"), rekey},
		{"lists none of your keys", ownList(stranger.Public[0]), rekey},
		{"cannot encrypt for secrets/z.recipients", ownList(operator.Public[0] + "\n" + must(age.GenerateHybridIdentity()).Recipient().String()), rekey},
		{"would be rejected", func(w workTree) { w.write("secrets/z.age", "hush") }, rekey},
		{"none of your keys opens secrets/z.age", func(w workTree) {
			w.list("secrets/z.recipients", stranger)
			_ = w.set("z", "hush")
			w.list("secrets/z.recipients", stranger, operator)
		}, rekey},
		{"secrets/z.age is damaged", func(w workTree) {
			binary := must(io.ReadAll(armor.NewReader(strings.NewReader(w.files()["secrets/z.age"]))))
			w.write("secrets/z.age", string(binary[:len(binary)-1]))
		}, rekey},
		{"cannot write secrets/z.age/b", nil, func(w workTree) error {
			return w.replaceAll(map[string][]byte{"secrets/a.age": nil, "secrets/z.age/b": nil})
		}},
	} {
		w := newWorkTree(t)
		w.list("secrets/recipients.txt", operator)
		if w.set("a", "hush") != nil || w.set("z", "hush") != nil {
			t.Fatal("cannot set the secrets")
		}
		if c.prepare != nil {
			c.prepare(w)
		}
		before := w.files()
		if err := c.do(w); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v, want %q", err, c.want)
		}
		if !maps.Equal(before, w.files()) {
			t.Errorf("%s: the tree has changed", c.want)
		}
	}
}

func FuzzParseList(f *testing.F) {
	f.Add("# a\n" + ageKey().Public[0] + "\n" + sshKey().Public[0] + " root@a\n")
	f.Fuzz(func(t *testing.T, text string) {
		l, _ := parseList("list", text)
		for _, r := range l.recipients {
			if again, err := agekey.ParseRecipient(r.Line); err != nil || again.Line != r.Line {
				t.Errorf("%q does not stand for itself: %v", r.Line, err)
			}
		}
	})
}
