package executor

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"filippo.io/age"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
)

func TestSecrets(t *testing.T) {
	onHost(t,
		scenario{"a secret reaches its unit and nothing else", passesSecret},
		scenario{"no key keeps the old version", cannotDecrypt},
		scenario{"plaintext is not written to a disk", secretsOffDisk},
		scenario{"connections get extra lines and the bar", connectionsGetExtra},
	)
}

// sealed is a secret named token, encrypted to a new key, which it also returns.
func (r *rig) sealed(plain string) (option, string) {
	key, err := age.GenerateHybridIdentity()
	if err != nil {
		r.Fatal(err)
	}
	var out bytes.Buffer
	w, err := age.Encrypt(&out, key.Recipient())
	if err != nil {
		r.Fatal(err)
	}
	_, _ = io.WriteString(w, plain)
	_ = w.Close()
	return func(c *manifest.Content) {
		c.Secrets = []manifest.Secret{{Name: "token", Source: "secrets/token.age", Ciphertext: out.Bytes()}}
	}, key.String() + "\n"
}

func (r *rig) secretReader(secret option) Copy {
	return copyOf("a.service", "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart="+r.script("cat ${CREDENTIALS_DIRECTORY}/token >>seen"), secret)
}

func passesSecret(r *rig) {
	for _, plain := range []string{"hush-one", "hush-two"} {
		secret, key := r.sealed(plain)
		r.write(r.dir+"/identity", key)
		r.deploy(r.secretReader(secret))
	}
	equal(r, "what the unit read", r.read("seen"), "hush-onehush-two")
	equal(r, "plaintext", r.sh("cd /run/steward-units; stat -c %a secrets secrets/*; cat secrets/*"), "700\n400\nhush-two")
	equal(r, "its file system", r.sh("stat -f -c %T /run/steward-units/secrets"), "ramfs")
	equal(r, "other files with it", r.sh("grep -rlE 'hush-|aHVzaC' /run/steward-units/records /run/systemd/system || true"), "")
	equal(r, "in the log or status", strings.Contains(fmt.Sprint(r.logText(), r.Status()), "hush-"), false)
}

func cannotDecrypt(r *rig) {
	first, firstKey := r.sealed("1")
	second, secondKey := r.sealed("2")
	old := r.secretReader(first)
	r.set(old)
	r.awaitState(old.Name, record.Blocked, "cannot read "+r.dir+"/identity")
	equal(r, "load state", r.show(old.Name, "LoadState"), "not-found")
	r.write(r.dir+"/identity", firstKey)
	r.awaitState(old.Name, record.Running, "")

	r.set(r.secretReader(second))
	r.awaitState(old.Name, record.Blocked, "not encrypted to a key")
	equal(r, "hash", r.copy(old.Name).Hash, old.Content.Hash)
	r.sh("systemctl stop a.service")
	r.awaitText("seen", "11")
	r.write(r.dir+"/identity", firstKey+secondKey)
	r.awaitText("seen", "112")
}

func secretsOffDisk(r *rig) {
	if kind := r.sh("stat -f -c %T /var"); kind == "tmpfs" || kind == "ramfs" {
		r.Skip("this host has no disk")
	}
	secret, key := r.sealed("1")
	r.write(r.dir+"/identity", key)
	r.sh("mkdir -p /var/disk /run/steward-units/secrets; mount --bind /var/disk /run/steward-units/secrets")
	defer r.sh("umount /run/steward-units/secrets")
	r.set(r.secretReader(secret))
	r.awaitState("a.service", record.Blocked, "is not in memory")
	equal(r, "files", r.sh("ls -A /var/disk"), "")
}

func connectionsGetExtra(r *rig) {
	c := copyOf("echo.socket", "[Socket]\nListenStream=/run/echo.sock\nAccept=yes\n",
		withFile("echo@.service", "[Service]\nType=oneshot\nExecStart="+r.script("printf 1 >>seen")))
	c.Extra = []unitfile.Setting{{Section: "Unit", Key: "Description", Value: "extra"}}
	r.deploy(c)
	equal(r, "description", r.show("echo@x.service", "Description"), "extra")
	r.sh("systemctl start echo@x.service; mkdir -p /run/steward-units/barred; touch /run/steward-units/barred/echo.socket")
	r.sh("systemctl start echo@y.service || true")
	equal(r, "runs", r.read("seen"), "1")
}
