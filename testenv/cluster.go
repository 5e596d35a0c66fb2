package testenv

import (
	"slices"
	"strings"
)

const (
	// KeyFile is where a cluster's hosts have its key.
	KeyFile = "/etc/steward/cluster.key"
	// JoinTokenFile is where those that join by token have that.
	JoinTokenFile = "/etc/steward/join.token"
)

// Cluster is a set of hosts that run stewardd on the embedded etcd.
type Cluster struct {
	// Hosts are in the order of joining; the first three are the servers.
	Hosts []*Host
	// Flags are what every host with the key passes to `stewardd run`.
	Flags []string
	// Key is the content of [KeyFile].
	Key string

	env *Env
	// commonFlags are those of Flags that a host without the key passes too.
	commonFlags []string
}

// Cluster boots hosts that follow repo, and waits until each stewardd is ready.
func (e *Env) Cluster(repo *Repo, names ...string) *Cluster {
	e.t.Helper()
	return e.ClusterWith([]string{"--repo", repo.URL}, names...)
}

// ClusterWith is [Env.Cluster] with the caller's flags, --repo among them.
func (e *Env) ClusterWith(flags []string, names ...string) *Cluster {
	e.t.Helper()
	c := &Cluster{env: e, commonFlags: flags}
	var servers []string
	for i, name := range names {
		h := e.Boot(name)
		c.Hosts = append(c.Hosts, h)
		if i < 3 {
			servers = append(servers, h.IP)
		}
	}
	c.Flags = slices.Concat(flags, []string{"--key-file", KeyFile, "--servers", strings.Join(servers, ",")})

	c.Hosts[0].MustSteward("keygen", KeyFile)
	key, err := c.Hosts[0].ReadFile(KeyFile)
	e.check(err)
	c.Key = key

	// No server need be ready before the others have started.
	for _, h := range c.Hosts {
		c.install(h)
		h.Must("systemctl", "start", "--no-block", StewardUnit)
	}
	for _, h := range c.Hosts {
		h.Must("systemctl", "start", StewardUnit)
	}
	return c
}

// Join boots one more host, which is no server, and waits until its stewardd is ready.
func (c *Cluster) Join(name string, extraFlags ...string) *Host {
	c.env.t.Helper()
	h := c.env.Boot(name)
	c.Hosts = append(c.Hosts, h)
	c.install(h, extraFlags...)
	h.RestartSteward()
	return h
}

// MachineToken makes a token with which hosts can join, as soon as the first server is in the cluster.
func (c *Cluster) MachineToken(name string, flags ...string) (token string) {
	c.env.t.Helper()
	c.env.Eventually("the token "+name+" is made", func() (err error) {
		token, err = c.Hosts[0].Steward(slices.Concat([]string{"token", "create", name, "--role", "machine"}, flags)...)
		return err
	})
	return token
}

// JoinByToken boots one more host, which never has the key, and waits until its stewardd is ready.
func (c *Cluster) JoinByToken(name, token string, extraFlags ...string) *Host {
	c.env.t.Helper()
	h := c.env.Boot(name)
	c.Hosts = append(c.Hosts, h)
	c.UseToken(h, token, extraFlags...)
	return h
}

// UseToken restarts a host's stewardd with a token in place of the key and the servers.
func (c *Cluster) UseToken(h *Host, token string, extraFlags ...string) {
	c.env.t.Helper()
	h.WriteFile(JoinTokenFile, token+"\n", 0o600)
	h.Must("rm", "-f", KeyFile)
	h.StartSteward(slices.Concat(c.commonFlags, []string{"--join-token-file", JoinTokenFile}, extraFlags)...)
}

func (c *Cluster) install(h *Host, extraFlags ...string) {
	c.env.t.Helper()
	h.WriteFile(KeyFile, c.Key, 0o600)
	h.InstallSteward(slices.Concat(c.Flags, extraFlags)...)
}

// Host returns the host with this name.
func (c *Cluster) Host(name string) *Host {
	c.env.t.Helper()
	i := slices.IndexFunc(c.Hosts, func(h *Host) bool { return h.Name == name })
	if i < 0 {
		c.env.t.Fatalf("testenv: the cluster has no host %q", name)
	}
	return c.Hosts[i]
}

// Where names the hosts whose systemd has the unit active.
func (c *Cluster) Where(unit string) []string {
	c.env.t.Helper()
	var names []string
	for _, h := range c.Hosts {
		if h.Active(unit) {
			names = append(names, h.Name)
		}
	}
	return names
}
