package joined

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"steward/internal/api"
	"steward/internal/cluster"
	"steward/internal/clusterkey"
	"steward/internal/enrol"
	"steward/internal/token"
	"steward/internal/wake"
)

const (
	// askEvery is how often a host whose connection lasts asks after changes.
	askEvery = time.Minute
	// leastPause lies between any two requests, and refusedPause follows a refusal.
	leastPause   = time.Second
	refusedPause = 3 * time.Second
	askTimeout   = 20 * time.Second
)

// Config is what a host joins with.
type Config struct {
	StateDir, MachineID string
	// Name is the one to ask for. A host that has been admitted keeps the name that it has.
	Name string
	// Token reads the join token as it is now. A host that has been admitted can do without.
	Token func() (token.Token, error)
	Log   *slog.Logger
}

// Host is a host that joins by token.
type Host struct {
	// Store follows each change of the servers and of the certificate.
	Store *cluster.Store

	config   Config
	identity *wake.Latest[identity]
	// first are the servers that the host knew of when it started.
	first token.Servers
	// doubt is raised when the host should ask the servers again.
	doubt wake.Signal
}

// WasAdmitted reports whether a state directory has a certificate, or a file that cannot be read and may have one.
// Such a host must not take itself for a lone machine, which would run the units of the whole cluster.
func WasAdmitted(stateDir string) bool {
	id, err := identityFile(stateDir).Load()
	return err != nil || id.isAdmitted()
}

// Open reads the host's identity, or makes one. It asks no server.
func Open(c Config) (*Host, error) {
	id, err := readIdentity(c.StateDir, c.MachineID, c.Log)
	if err != nil {
		return nil, err
	}
	h := &Host{config: c, identity: wake.NewLatest[identity](nil), first: id.Servers, doubt: wake.NewSignal()}
	h.Store = cluster.DialAsJoined()
	if id.isAdmitted() {
		h.use(id)
		return h, nil
	}
	// Until there is a token the file stays as it is, for the sake of WasAdmitted.
	t, err := c.Token()
	if err != nil {
		return nil, fmt.Errorf("%s is damaged or is another host's, so this host must join anew: %w", identityFile(c.StateDir).Path, err)
	}
	id, err = id.withKey(c.StateDir, c.MachineID)
	if err != nil {
		return nil, err
	}
	id.Name = c.Name
	h.identity.Set(id)
	h.first = t.Servers
	return h, nil
}

// Name is the machine's name, which never changes.
func (h *Host) Name() string { return h.identity.Get().Name }

// FirstServers are those of the host's last run, or of its token.
func (h *Host) FirstServers() token.Servers { return h.first }

func (h *Host) use(id identity) {
	h.identity.Set(id)
	settings := clusterkey.JoinedClientTLS(id.Certificate, id.privateKey(), id.Servers.Authorities)
	verify := settings.VerifyConnection
	// Servers take a new key or a new list only when they restart, and etcd's client then connects anew. So it
	// does when it is refused.
	settings.VerifyConnection = func(state tls.ConnectionState) error {
		h.doubt.Notify()
		return verify(state)
	}
	h.Store.SetServers(id.Servers.URLs(), settings)
}

// Client asks the servers' API as this host.
func (h *Host) Client() api.Client {
	id := h.identity.Get()
	servers := id.Servers
	servers.TrustsSuccessors = true
	return clientOf(id, servers)
}

// clientOf tries the servers in an order of its own, so that the hosts do not all ask the first.
func clientOf(id identity, servers token.Servers) api.Client {
	servers.Endpoints = slices.Clone(servers.Endpoints)
	rand.Shuffle(len(servers.Endpoints), reflect.Swapper(servers.Endpoints))
	prove := func(serverCertificate []byte) string { return enrol.Prove(id.Name, id.privateKey(), serverCertificate) }
	return api.Client{Host: &api.HostCredentials{Servers: servers, Prove: prove}}
}

// Run has the host admitted, and then keeps it up with the servers: at each new connection to etcd, and
// otherwise now and then. It shows check the servers after each answer, and returns when ctx ends or with check's error.
func (h *Host) Run(ctx context.Context, check func(token.Servers) error) error {
	alarm := wake.NewAlarm(h.doubt)
	defer alarm.Stop()
	for {
		err := h.renew(ctx)
		if ctx.Err() != nil {
			return nil
		}
		pause := leastPause
		if err == nil {
			if err := check(h.identity.Get().Servers); err != nil {
				return err
			}
			alarm.Set(time.Now().Add(askEvery))
		} else {
			if h.noteFailure(err) {
				pause = refusedPause
			}
			h.doubt.Notify()
		}
		if !wake.Pause(ctx, pause) || !h.doubt.Wait(ctx) {
			return nil
		}
	}
}

// noteFailure reports whether a failure is a refusal. Any other is left for etcd's client to meet and explain, once the host has one.
func (h *Host) noteFailure(err error) (isRefusal bool) {
	refused, isAnswer := errors.AsType[*api.Error](err)
	isRefusal = isAnswer && (refused.Code == http.StatusUnauthorized || refused.Code == http.StatusForbidden)
	id := h.identity.Get()
	switch {
	case isRefusal:
		err = fmt.Errorf("the servers refuse this host: %w", err)
	case errors.Is(err, token.ErrNoServer) && strings.Contains(err.Error(), clusterkey.ErrOtherKey.Error()):
		err = errors.New("the servers have a cluster key that this host does not know; give it a new join token")
	case id.isAdmitted():
		h.use(id) // An earlier refusal may no longer hold.
		return false
	case isAnswer && refused.Code == http.StatusNotFound:
		err = errors.New("a server's stewardd is too old for hosts that join by token; upgrade the servers")
	default:
		err = fmt.Errorf("this host has not been admitted yet: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	h.Store.SetObstacle(err)
	return isRefusal
}

// renew asks for a welcome. A token that the host has not used yet is the operator's latest word on where the
// servers are, so those are asked first.
func (h *Host) renew(ctx context.Context) error {
	id := h.identity.Get()
	t, tokenErr := h.config.Token()
	if tokenErr != nil && !id.isAdmitted() {
		return tokenErr
	}
	if tokenErr == nil && t.Hash() != id.TokenHash {
		next := id
		next.TokenHash = t.Hash()
		client := clientOf(id, t.Servers)
		client.Token = &t
		if err := h.ask(ctx, client, next); err == nil || !id.isAdmitted() {
			return err
		}
	}
	return h.ask(ctx, h.Client(), id)
}

// ask makes one request, and saves the identity with the answer in it.
func (h *Host) ask(ctx context.Context, client api.Client, id identity) (err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	body, _ := json.Marshal(enrol.Request{Certificate: id.Certificate}) // Bytes can always be encoded.
	id.Welcome, err = api.Call[enrol.Welcome](ctx, client, http.MethodPost, enrol.Path, body)
	if err != nil {
		return err
	}
	if !id.isAdmitted() || len(id.Servers.Endpoints) == 0 {
		return errors.New("the server's answer is not complete")
	}
	last := h.identity.Get()
	if !reflect.DeepEqual(id, last) {
		if err := identityFile(h.config.StateDir).Save(id); err != nil {
			// The key is on disk already, and with that the next run is given the same again.
			h.config.Log.Warn("cannot save this host's certificate and servers", "error", err)
		}
		h.config.Log.Info("the servers know this host by its own key", "machine", id.Name, "servers", strings.Join(id.Servers.Addresses(), ","))
	}
	h.use(id)
	return nil
}
