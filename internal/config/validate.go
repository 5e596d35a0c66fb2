package config

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"steward/internal/record"
	"steward/manifest/metadata"
)

const minPoll = 100 * time.Millisecond

// Validate says what keeps stewardd from running with these settings.
func (c *Config) Validate() error {
	var errs []error
	refuseIf := func(wrong bool, format string, args ...any) {
		if wrong {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	refuseIf(c.Repo == "", "no repository to follow; give --repo URL, or set repo in %s", c.File)
	refuseIf(metadata.CheckMachineName(c.Name) != nil,
		`--name: invalid machine name; use up to %d letters, digits and any of "._-", starting with a letter or digit`, metadata.MaxMachineNameLength)
	refuseIf(c.Poll < minPoll, "--poll %s is too short; give at least %s", c.Poll, minPoll)
	refuseIf(c.FenceDelay != 0 && c.FenceDelay < record.Lease, "--fence-delay %s would stop units in any etcd election; give at least %s", c.FenceDelay, record.Lease)
	refuseIf(c.ForgetAfter < time.Second, "--forget-after %s is too short; give at least 1s", c.ForgetAfter)

	refuseIf(len(c.Servers) > 0 && len(c.EtcdEndpoints) > 0, "--servers and --etcd-endpoints name two different stores; give one of them")
	if c.HasJoinToken() {
		refuseIf(len(c.Servers) > 0 || c.KeyFile != "", "a join token takes the place of --servers and --key-file; leave those out or, on a server, the token")
		refuseIf(len(c.EtcdEndpoints) > 0, "no host can join an external etcd by token; leave out the join token or --etcd-endpoints")
		refuseIf(c.JoinToken != "" && c.JoinTokenFile != "", "both join-token and --join-token-file are set; keep one")
	} else {
		refuseIf(len(c.Servers) > 0 && c.KeyFile == "", "--servers needs --key-file; make a key with `stewardd keygen FILE` and copy it to every server")
		refuseIf(len(c.Servers) == 0 && c.KeyFile != "", "--key-file is for a cluster with --servers; list the servers, or leave the key out")
	}

	anyUnencrypted := slices.ContainsFunc(c.EtcdEndpoints, func(e string) bool { return strings.HasPrefix(e, "http://") })
	for i, endpoint := range c.EtcdEndpoints {
		refuseIf(strings.Contains(endpoint, "@"), "--etcd-endpoints may hold no credentials; use --etcd-user and --etcd-password-file")
		refuseIf(!strings.Contains(endpoint, "@") && !strings.HasPrefix(endpoint, "http://") && !strings.HasPrefix(endpoint, "https://"),
			"--etcd-endpoints: endpoint %d has no scheme; write it as https://HOST:PORT", i+1)
	}
	prefix, err := record.ParsePrefix(c.EtcdPrefix)
	refuseIf(err != nil, "--etcd-prefix: %w", err)
	hasOwnPrefix := err == nil && prefix != record.DefaultPrefix
	needsTLS := c.EtcdUser != "" || c.EtcdCertFile != "" || c.EtcdCAFile != ""
	refuseIf((needsTLS || hasOwnPrefix) && len(c.EtcdEndpoints) == 0, "the --etcd-* settings are for an external etcd; give --etcd-endpoints too")
	refuseIf(needsTLS && anyUnencrypted, "an http:// endpoint is not encrypted, so no password or certificate is used with it; use https:// in --etcd-endpoints")
	refuseIf((c.EtcdCertFile == "") != (c.EtcdKeyFile == ""), "--etcd-cert-file and --etcd-key-file go together; give both")
	refuseIf((c.EtcdUser == "") != (c.EtcdPassword == "" && c.EtcdPasswordFile == ""), "--etcd-user and --etcd-password-file go together; give both")
	_, _, err = net.SplitHostPort(c.Listen)
	refuseIf(c.Listen != "" && err != nil, "--listen: write it as :PORT or ADDRESS:PORT, such as :9180")
	refuseIf((c.ListenCertFile == "") != (c.ListenKeyFile == ""), "--listen-cert-file and --listen-key-file go together; give both")
	refuseIf(c.Listen == "" && c.WebhookSecret+c.WebhookSecretFile != "", "the webhook is served on --listen; give that an address, such as :9180")

	hasForgeToken, hasHook := c.ForgeToken+c.ForgeTokenFile != "", c.NotifyURL+c.NotifyURLFile != ""
	refuseIf(c.Forge != "" && !hasForgeToken, "--forge needs a token that may set commit statuses; give --forge-token-file or STEWARD_FORGE_TOKEN")
	refuseIf(c.Forge == "" && (hasForgeToken || c.ForgeURL != ""), "the --forge-* settings need --forge; give github, gitlab or gitea")
	refuseIf(c.ForgeToken != "" && c.ForgeTokenFile != "", "both forge-token and --forge-token-file are set; keep one")
	refuseIf(c.NotifyURL != "" && c.NotifyURLFile != "", "both --notify-url and --notify-url-file are set; keep one")
	refuseIf(c.NotifySecret != "" && c.NotifySecretFile != "", "both notify-secret and --notify-secret-file are set; keep one")
	refuseIf(!hasHook && c.NotifySecret+c.NotifySecretFile != "", "notify-secret signs the posts to --notify-url; give that too")
	refuseIf(c.JoinsByToken() && (c.Forge != "" || hasHook || c.WebhookSecret+c.WebhookSecretFile != ""),
		"a host that joins by token tells no forge or hook, and takes no webhook; move those settings to a server")
	refuseIf(c.ClusterName != "" && metadata.CheckMachineName(c.ClusterName) != nil,
		`--cluster-name: invalid name; use up to %d letters, digits and any of "._-", starting with a letter or digit`, metadata.MaxMachineNameLength)
	return errors.Join(errs...)
}
