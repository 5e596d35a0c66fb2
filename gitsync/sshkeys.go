package gitsync

import (
	"errors"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"

	"steward/gitsync/internal/failure"
)

// clientConfig reads the files anew, so that mending them needs no restart.
func (t *secureShell) clientConfig() (*ssh.ClientConfig, error) {
	keys, err := t.privateKeys()
	if err != nil {
		return nil, err
	}
	hosts, err := knownhosts.NewDB(t.knownHostsFiles()...)
	if err != nil {
		return nil, failure.Errorf(failure.Settings, "--known-hosts: %w", err)
	}
	return &ssh.ClientConfig{
		User: t.user,
		Auth: []ssh.AuthMethod{ssh.PublicKeys(keys...)},
		// Without these, the server may show a key of another type than the known one.
		HostKeyAlgorithms: hosts.HostKeyAlgorithms(t.address),
		HostKeyCallback: func(host string, remote net.Addr, key ssh.PublicKey) error {
			return t.explainHostKey(hosts.HostKeyCallback()(host, remote, key), key)
		},
	}, nil
}

func (t *secureShell) privateKeys() ([]ssh.Signer, error) {
	files := []string{t.cfg.SSHKey}
	if t.cfg.SSHKey == "" {
		if files = existing(sshFile("id_ed25519"), sshFile("id_ecdsa"), sshFile("id_rsa")); len(files) == 0 {
			return nil, failure.Errorf(failure.Settings, "there is no SSH key in %s: set --ssh-key", sshFile(""))
		}
	}
	var keys []ssh.Signer
	var problem error
	for _, file := range files {
		if key, err := readPrivateKey(file); err != nil {
			problem = err
		} else {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, problem
	}
	return keys, nil
}

func readPrivateKey(file string) (ssh.Signer, error) {
	text, err := readText(file)
	if err != nil {
		return nil, failure.Errorf(failure.Settings, "--ssh-key: %w", err)
	}
	key, err := ssh.ParsePrivateKey([]byte(text))
	if errors.As(err, new(*ssh.PassphraseMissingError)) {
		return nil, failure.Errorf(failure.Settings, "the SSH key %q has a passphrase: give --ssh-key one without", file)
	} else if err != nil {
		return nil, failure.Errorf(failure.Settings, "%q is not an SSH private key: check --ssh-key, which is not the .pub file", file)
	}
	return key, nil
}

func (t *secureShell) knownHostsFiles() []string {
	if t.cfg.KnownHosts != "" {
		return []string{t.cfg.KnownHosts}
	}
	return existing(sshFile("known_hosts"), "/etc/ssh/ssh_known_hosts")
}

// sshFile is a file in ~/.ssh. A system service has no $HOME.
func sshFile(name string) string {
	home := os.Getenv("HOME")
	if home == "" {
		home = "/root"
		if u, err := user.Current(); err == nil {
			home = u.HomeDir
		}
	}
	return filepath.Join(home, ".ssh", name)
}

func (t *secureShell) explainHostKey(err error, key ssh.PublicKey) error {
	host, shown := knownhosts.Normalize(t.address), key.Type()+" "+ssh.FingerprintSHA256(key)
	switch {
	case knownhosts.IsHostUnknown(err):
		return failure.Errorf(failure.HostKey, "the host key of %s is unknown (%s): check it, then add it to the --known-hosts file, for example with ssh-keyscan", host, shown)
	case knownhosts.IsHostKeyChanged(err):
		return failure.Errorf(failure.HostKey, "the host key of %s has changed (now %s): if that was intended, update the --known-hosts file", host, shown)
	}
	return err
}

func (t *secureShell) explain(handshake error) error {
	if e, ok := errors.AsType[*ssh.AlgorithmNegotiationError](handshake); ok && e.What == "host key" {
		return failure.Errorf(failure.HostKey, "the host key of %s has changed to another type: if that was intended, update the --known-hosts file", knownhosts.Normalize(t.address))
	}
	if strings.Contains(handshake.Error(), "unable to authenticate") { // the library has no type for it
		return failure.Errorf(failure.Authentication, "the server refused the SSH key for user %q: check --ssh-key, and that its public half may read the repository", t.user)
	}
	if cause := errors.Unwrap(handshake); cause != nil {
		return cause
	}
	return handshake
}
