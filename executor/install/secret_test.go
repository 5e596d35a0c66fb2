package install

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/armor"
	"golang.org/x/crypto/ssh"
)

func TestDecrypt(t *testing.T) {
	key, err := age.GenerateX25519Identity() //nolint:staticcheck // Keys of this kind are in use, and can be mixed with SSH keys.
	must(t, err)
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	sshKey, err := agessh.NewEd25519Identity(private)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	must(t, err)
	other, err := age.GenerateHybridIdentity()
	must(t, err)

	var raw, text bytes.Buffer
	armored := armor.NewWriter(&text)
	w, err := age.Encrypt(io.MultiWriter(&raw, armored), key.Recipient(), sshKey.Recipient())
	must(t, err)
	_, _ = io.WriteString(w, "hush")
	must(t, w.Close())
	must(t, armored.Close())
	binary, windows := raw.String(), "\ufeff\r\n"+strings.ReplaceAll(text.String(), "\n", "\r\n")

	for name, test := range map[string]struct{ ciphertext, identity, want string }{
		"binary":             {binary, key.String(), "hush"},
		"armored":            {text.String(), "# a comment\n" + other.String() + "\n" + key.String(), "hush"},
		"saved on Windows":   {windows, "\ufeff" + key.String() + "\r\n", "hush"},
		"an SSH key":         {binary, string(pem.EncodeToMemory(block)), "hush"},
		"another key":        {binary, other.String(), "not encrypted to a key"},
		"a broken key":       {binary, "hush" + key.String(), "neither age identities"},
		"cut short":          {binary[:len(binary)-1], key.String(), "damaged"},
		"it never was a key": {binary, "", "neither age identities"},
		"unencrypted":        {"hush\n", key.String(), "not an age file"},
	} {
		file := t.TempDir() + "/identity"
		must(t, os.WriteFile(file, []byte(test.identity), 0o600))
		plain, err := decrypt([]byte(test.ciphertext), file)
		if err == nil && string(plain) != test.want || err != nil && (!strings.Contains(err.Error(), test.want) || strings.Contains(fmt.Sprintf("%#v", ReasonOf(err)), "hush")) {
			t.Errorf("%s: got %q, %v; want %q", name, plain, err, test.want)
		}
	}
}
