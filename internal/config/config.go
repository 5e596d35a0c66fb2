// Package config reads a host's settings from flags, STEWARD_* variables and the settings file,
// in that order of strength, and remembers where each value came from.
//
// The settings file and the variables may hold secrets, and a slip can put one anywhere in them.
// So errors say where the fault is and what kind it is, and do not quote what stands there.
package config

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"steward/internal/record"
)

// defaultSocket is where the CLI finds stewardd.
const defaultSocket = "/run/steward/api.sock"

// Config is a host's settings.
type Config struct {
	File string

	Repo, Branch, Path, Env string
	Poll                    time.Duration

	GitToken, GitTokenFile, GitUsername, GitCAFile  string
	SSHKey, KnownHosts, AllowedSigners, AgeIdentity string

	Name, StateDir, Socket, SocketGroup, MetadataDir string

	Servers []string
	KeyFile string

	JoinToken, JoinTokenFile string
	// WasAdmitted says that the host has joined by token before. It is no setting: the state directory shows it.
	WasAdmitted bool

	EtcdEndpoints                            []string
	EtcdPrefix                               string
	EtcdCAFile, EtcdCertFile, EtcdKeyFile    string
	EtcdUser, EtcdPassword, EtcdPasswordFile string

	Listen, ListenCertFile, ListenKeyFile string
	PageToken, PageTokenFile              string
	WebhookSecret, WebhookSecretFile      string

	Forge, ForgeURL, ForgeToken, ForgeTokenFile string
	NotifyURL, NotifyURLFile                    string
	NotifySecret, NotifySecretFile              string
	ClusterName                                 string

	FenceDelay, ForgetAfter time.Duration

	// Settings says where each value came from, by name.
	Settings []Setting
	// metadata is what variables and flags say, weakest first. The files are read while stewardd runs.
	metadata []metadataSource
}

// secretSettings may not be given as flags, because every user of the host can read those.
var secretSettings = []string{"git-token", "join-token", "etcd-password", "webhook-secret", "page-token", "forge-token", "notify-secret"}

// isSecret reports whether a setting's value is never shown. A chat's hook has its secret in its URL, but another
// hook need not, so that setting may be a flag.
func isSecret(name string) bool { return slices.Contains(secretSettings, name) || name == "notify-url" }

// Flags declares every setting.
func (c *Config) Flags() *pflag.FlagSet {
	hostname, _ := os.Hostname() // Without one, validation asks for --name.
	f := pflag.NewFlagSet("settings", pflag.ContinueOnError)
	f.SortFlags = false

	f.StringVar(&c.Repo, "repo", "", "the Git repository to follow: an https://, ssh:// or git:// `URL`, or a path")
	f.StringVar(&c.Branch, "branch", "", "the `branch` to follow (default: the remote's HEAD)")
	f.StringVar(&c.Path, "path", "", "the `folder` of the repository that steward reads (default: its root)")
	f.StringVar(&c.Env, "env", "", "apply the presets of envs/`NAME`.yaml")
	DurationVar(f, &c.Poll, "poll", 5*time.Second, "how often the leader asks for new commits")
	f.StringVar(&c.GitToken, "git-token", "", "the token for HTTPS")
	f.StringVar(&c.GitTokenFile, "git-token-file", "", "a `file` that holds the token for HTTPS")
	f.StringVar(&c.GitUsername, "git-username", "", "the `user` to send with the token")
	f.StringVar(&c.GitCAFile, "git-ca-file", "", "a `file` of further certificate authorities for HTTPS")
	f.StringVar(&c.SSHKey, "ssh-key", "", "the private key `file` for SSH (default: root's)")
	f.StringVar(&c.KnownHosts, "known-hosts", "", "the known_hosts `file` for SSH (default: root's and the system's)")
	f.StringVar(&c.AllowedSigners, "allowed-signers", "", "apply only commits signed by an SSH or OpenPGP key in this `file`")

	f.StringVar(&c.Name, "name", hostname, "this machine's `name`; by default the host name that it first joined with")
	f.StringArray("metadata", nil, "this machine's metadata, as `k=v,k=v`")
	f.StringVar(&c.AgeIdentity, "age-identity", "", "the `file` of the age or SSH key that decrypts secrets (default: the host's Ed25519 SSH key)")
	f.StringVar(&c.MetadataDir, "metadata-dir", "/etc/steward/metadata.d", "a `folder` of YAML files with more metadata")

	f.StringSliceVar(&c.Servers, "servers", nil, "the `addresses` of the hosts that run the embedded etcd")
	f.StringVar(&c.KeyFile, "key-file", "", "the cluster key `file`, made by keygen")
	f.StringVar(&c.JoinToken, "join-token", "", "the machine token to join with, in place of --servers and --key-file")
	f.StringVar(&c.JoinTokenFile, "join-token-file", "", "a `file` that holds a machine token to join with, in place of --servers and --key-file")
	f.StringSliceVar(&c.EtcdEndpoints, "etcd-endpoints", nil, "the `URLs` of an external etcd")
	f.StringVar(&c.EtcdPrefix, "etcd-prefix", string(record.DefaultPrefix), "the `prefix` of this cluster's keys in the external etcd")
	f.StringVar(&c.EtcdCAFile, "etcd-ca-file", "", "the `file` of the external etcd's certificate authority")
	f.StringVar(&c.EtcdCertFile, "etcd-cert-file", "", "the client certificate `file` for the external etcd")
	f.StringVar(&c.EtcdKeyFile, "etcd-key-file", "", "the private key `file` of that certificate")
	f.StringVar(&c.EtcdUser, "etcd-user", "", "the `user` for the external etcd")
	f.StringVar(&c.EtcdPassword, "etcd-password", "", "that user's password")
	f.StringVar(&c.EtcdPasswordFile, "etcd-password-file", "", "a `file` that holds that user's password")
	DurationVar(f, &c.FenceDelay, "fence-delay", 0, "how long fenced units run without etcd (default: 10s, or 5m with one or two servers)")
	DurationVar(f, &c.ForgetAfter, "forget-after", time.Hour, "how long a machine without an overlay may be absent before it is forgotten")

	f.StringVar(&c.Listen, "listen", "", "serve the status page, metrics and the webhook on this `address`")
	f.StringVar(&c.ListenCertFile, "listen-cert-file", "", "the certificate `file` with which --listen speaks HTTPS")
	f.StringVar(&c.ListenKeyFile, "listen-key-file", "", "the private key `file` of that certificate")
	f.StringVar(&c.PageToken, "page-token", "", "the token that the status page asks for")
	f.StringVar(&c.PageTokenFile, "page-token-file", "", "a `file` that holds that token; without one, the page is served only on loopback")
	f.StringVar(&c.WebhookSecret, "webhook-secret", "", "the webhook's secret")
	f.StringVar(&c.WebhookSecretFile, "webhook-secret-file", "", "a `file` that holds the webhook's secret")

	f.StringVar(&c.Forge, "forge", "", "set commit statuses on this `kind` of forge: github, gitlab or gitea")
	f.StringVar(&c.ForgeURL, "forge-url", "", "the `URL` of the forge, or of the repository's page there (default: from --repo)")
	f.StringVar(&c.ForgeToken, "forge-token", "", "the token that may set commit statuses")
	f.StringVar(&c.ForgeTokenFile, "forge-token-file", "", "a `file` that holds the token that may set commit statuses")
	f.StringVar(&c.NotifyURL, "notify-url", "", "post rollbacks, refused commits, lost machines and unplaced units to this `URL`")
	f.StringVar(&c.NotifyURLFile, "notify-url-file", "", "a `file` that holds that URL, for one that is a secret, as Slack's is")
	f.StringVar(&c.NotifySecret, "notify-secret", "", "the key that signs those posts")
	f.StringVar(&c.NotifySecretFile, "notify-secret-file", "", "a `file` that holds the key that signs those posts")
	f.StringVar(&c.ClusterName, "cluster-name", "", "the cluster's `name` in statuses and posts (default: one that it makes up and keeps)")

	f.StringVar(&c.StateDir, "state-dir", "/var/lib/steward", "the `folder` for the clone, the assignment and etcd's data")
	f.StringVar(&c.Socket, "socket", defaultSocket, "the `path` of the API's socket")
	f.StringVar(&c.SocketGroup, "socket-group", "", "the `group` that may use the socket besides root")
	f.StringVar(&c.File, "config", "/etc/steward/stewardd.yaml", "the settings `file`")

	for _, name := range secretSettings {
		f.Lookup(name).Hidden = true
	}
	return f
}

// Secret returns a secret that is given either as it is or in a file. An error leaves out
// the name of a file that cannot be read, since that may be the secret under the wrong key.
func Secret(value, file string) (string, error) {
	if file == "" {
		return value, nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("cannot read the file that it names: %w", withoutPath(err))
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // PowerShell writes UTF-16.
	if err != nil {
		return "", fmt.Errorf("%s is not text: %w", file, err)
	}
	value = strings.TrimSpace(string(text))
	if value == "" {
		return "", fmt.Errorf("%s is empty", file)
	}
	return value, nil
}

// Lone reports whether this machine is a cluster of its own.
func (c *Config) Lone() bool { return !c.namesStore() && !c.JoinsByToken() }

// JoinsByToken reports whether the host is known by a key of its own. It stays so when its token is taken away.
func (c *Config) JoinsByToken() bool { return c.HasJoinToken() || c.WasAdmitted && !c.namesStore() }

// HasJoinToken reports whether a setting gives a join token, or its file.
func (c *Config) HasJoinToken() bool { return c.JoinToken+c.JoinTokenFile != "" }

func (c *Config) namesStore() bool { return len(c.Servers)+len(c.EtcdEndpoints) > 0 }

// Prefix is the prefix of the cluster's keys. It is empty if the setting is not valid.
func (c *Config) Prefix() record.Prefix {
	prefix, _ := record.ParsePrefix(c.EtcdPrefix) // Validate reports it.
	return prefix
}

// FenceWith is the fence delay in force, given the number of embedded servers. With one or two servers, a server's reboot takes etcd away
// from everybody, and must stop nothing.
func (c *Config) FenceWith(servers int) time.Duration {
	switch {
	case c.Lone():
		return 0
	case c.FenceDelay != 0:
		return c.FenceDelay
	case servers == 1 || servers == 2:
		return 5 * time.Minute
	}
	return 10 * time.Second
}
