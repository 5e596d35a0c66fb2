package wire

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
	"steward/gitsync/internal/hostfile"
)

// sshAuth is how the client and the server prove to each other who they are.
type sshAuth struct {
	address    string // host:port
	user       string
	keyFile    string // empty for the default keys
	knownHosts string // empty for the default files
}

// clientConfig reads the files anew, so that mending them needs no restart.
func (a sshAuth) clientConfig() (*ssh.ClientConfig, error) {
	keys, err := a.privateKeys()
	if err != nil {
		return nil, err
	}
	hosts, err := a.readKnownHosts()
	if err != nil {
		return nil, err
	}
	checkHostKey := hosts.HostKeyCallback()
	return &ssh.ClientConfig{
		User: a.user,
		Auth: []ssh.AuthMethod{ssh.PublicKeys(keys...)},
		// Without these, the server may show a key of another type than the known one.
		HostKeyAlgorithms: hosts.HostKeyAlgorithms(a.address),
		HostKeyCallback: func(host string, remote net.Addr, key ssh.PublicKey) error {
			return a.explainHostKey(checkHostKey(host, remote, key), key)
		},
	}, nil
}

func (a sshAuth) keyFiles() []string {
	if a.keyFile != "" {
		return []string{a.keyFile}
	}
	return hostfile.Existing(inSSHDir("id_ed25519"), inSSHDir("id_ecdsa"), inSSHDir("id_rsa"))
}

func (a sshAuth) knownHostsFiles() []string {
	if a.knownHosts != "" {
		return []string{a.knownHosts}
	}
	return hostfile.Existing(inSSHDir("known_hosts"), "/etc/ssh/ssh_known_hosts")
}

// privateKeys returns the keys that can be used. It fails only if there is none.
func (a sshAuth) privateKeys() ([]ssh.Signer, error) {
	files := a.keyFiles()
	if len(files) == 0 {
		return nil, failure.Errorf(failure.Settings, "there is no SSH key in %s: set --ssh-key", inSSHDir(""))
	}
	var keys []ssh.Signer
	var lastErr error
	for _, file := range files {
		key, err := readPrivateKey(file)
		if err != nil {
			lastErr = err
			continue
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, lastErr
	}
	return keys, nil
}

// readPrivateKey drops the parser's error, which may quote the file.
func readPrivateKey(file string) (ssh.Signer, error) {
	text, err := hostfile.Read(file)
	if err != nil {
		return nil, failure.Errorf(failure.Settings, "--ssh-key: %w", err)
	}
	key, err := ssh.ParsePrivateKey([]byte(text))
	switch {
	case errors.As(err, new(*ssh.PassphraseMissingError)):
		return nil, failure.Errorf(failure.Settings, "the SSH key %q has a passphrase: give --ssh-key one without", file)
	case err != nil:
		return nil, failure.Errorf(failure.Settings, "%q is not an SSH private key: check --ssh-key, which is not the .pub file", file)
	default:
		return key, nil
	}
}

// readKnownHosts drops the parser's error, which may quote the file. The parser
// skips bad lines, and fails only on a file that has nothing else.
func (a sshAuth) readKnownHosts() (*knownhosts.HostKeyDB, error) {
	files := a.knownHostsFiles()
	hosts, err := knownhosts.NewDB(files...)
	if err == nil {
		return hosts, nil
	}
	for _, file := range files {
		if _, err := hostfile.Read(file); err != nil {
			return nil, failure.Errorf(failure.Settings, "--known-hosts: %w", err)
		}
	}
	return nil, failure.Errorf(failure.Settings, "%s is not a list of host keys: check --known-hosts, whose lines are as ssh-keyscan prints them", strings.Join(files, " or "))
}

// inSSHDir returns the path of a file in ~/.ssh.
func inSSHDir(name string) string { return filepath.Join(homeDir(), ".ssh", name) }

// homeDir also works in a system service, which has no $HOME.
func homeDir() string {
	if home := os.Getenv("HOME"); home != "" {
		return home
	}
	current, err := user.Current()
	if err != nil {
		return "/root"
	}
	return current.HomeDir
}

// explainHostKey rewords the verdict on the key that the server has shown.
func (a sshAuth) explainHostKey(err error, key ssh.PublicKey) error {
	host := knownhosts.Normalize(a.address)
	fingerprint := key.Type() + " " + ssh.FingerprintSHA256(key)
	switch {
	case err == nil:
		return nil
	case knownhosts.IsHostUnknown(err):
		return failure.Errorf(failure.HostKey, "the host key of %s is unknown (%s): check it, then add it to the --known-hosts file, for example with ssh-keyscan", host, fingerprint)
	case knownhosts.IsHostKeyChanged(err):
		return failure.Errorf(failure.HostKey, "the host key of %s has changed (now %s): if that was intended, update the --known-hosts file", host, fingerprint)
	default: // The key is revoked, or is a certificate that does not hold.
		return failure.Errorf(failure.HostKey, "the host key of %s is refused (%s): %w", host, fingerprint, err)
	}
}

func (a sshAuth) explainHandshake(err error) error {
	if negotiation, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok && negotiation.What == "host key" {
		return failure.Errorf(failure.HostKey, "the host key of %s has changed to another type: if that was intended, update the --known-hosts file", knownhosts.Normalize(a.address))
	}
	if strings.Contains(err.Error(), "unable to authenticate") { // The library has no type for this error.
		return failure.Errorf(failure.Authentication, "the server refused the SSH key for user %q: check --ssh-key, and that its public half may read the repository", a.user)
	}
	// The wrapper adds only that the handshake failed.
	if cause := errors.Unwrap(err); cause != nil {
		return cause
	}
	return err
}
