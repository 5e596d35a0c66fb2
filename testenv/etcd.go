package testenv

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// Etcd is an external etcd with one member.
type Etcd struct {
	*Server
	// URL is the client endpoint.
	URL string
	// CAFile is a path in the hosts; empty without TLS.
	CAFile string

	data   string
	client *http.Client
}

// Etcd starts an etcd that speaks plain HTTP, with any further flags of etcd's.
func (e *Env) Etcd(flags ...string) *Etcd {
	e.t.Helper()
	d := e.newEtcd("http", flags)
	d.Start()
	return d
}

// EtcdTLS is [Env.Etcd] with a server certificate from a new authority.
func (e *Env) EtcdTLS(flags ...string) *Etcd {
	e.t.Helper()
	d, c := e.newEtcd("https", flags), e.newCertificate()
	d.CAFile = e.share(d.name+"-ca.pem", c.authority)
	keyPair := e.path(d.name + ".pem")
	e.check(os.WriteFile(keyPair, append(c.cert, c.key...), 0o600))
	d.args = append(d.args, "--cert-file", keyPair, "--key-file", keyPair)

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(c.authority)
	d.client.Transport.(*http.Transport).TLSClientConfig = &tls.Config{RootCAs: roots}
	d.Start()
	return d
}

func (e *Env) newEtcd(scheme string, flags []string) *Etcd {
	e.t.Helper()
	s := e.newServer("etcd")
	d := &Etcd{Server: s, URL: scheme + "://" + s.Address, data: filepath.Join(e.mkdir(s.name), "data"), client: e.HTTPClient()}
	peer := "http://" + e.newAddress()
	s.args = append([]string{
		e.program("etcd"), "--data-dir", d.data, "--listen-client-urls", d.URL, "--advertise-client-urls", d.URL,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default=" + peer,
	}, flags...)
	return d
}

// Start starts etcd if it is stopped, and waits until it answers.
func (d *Etcd) Start() {
	d.env.t.Helper()
	d.Server.Start()
	d.env.Eventually("etcd answers", func() error {
		// Unlike a read, this needs no password once authentication is on.
		response, err := d.client.Get(d.URL + "/version")
		if err != nil {
			return err
		}
		return response.Body.Close()
	})
}

// Wipe kills etcd and starts it again with no data.
func (d *Etcd) Wipe() {
	d.env.t.Helper()
	d.Stop()
	d.env.check(os.RemoveAll(d.data))
	d.Start()
}

// Call posts JSON to a route of the gateway, such as kv/compaction.
func (d *Etcd) Call(route, body string) {
	d.env.t.Helper()
	d.env.Eventually("etcd takes "+route, func() error { return post(d, route, body, new(struct{})) })
}

// RequirePassword turns authentication on, with the one user root.
func (d *Etcd) RequirePassword(password string) {
	d.env.t.Helper()
	d.Call("auth/user/add", fmt.Sprintf(`{"name":"root","password":%q}`, password))
	d.Call("auth/role/add", `{"name":"root"}`)
	d.Call("auth/user/grant", `{"user":"root","role":"root"}`)
	d.Call("auth/enable", `{}`)
}

// Calls counts the calls of a gRPC method, such as Authenticate, since etcd started.
func (d *Etcd) Calls(method string) int {
	d.env.t.Helper()
	response, err := d.client.Get(d.URL + "/metrics")
	d.env.check(err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	d.env.check(err)
	counter := regexp.MustCompile(`(?m)^grpc_server_started_total\{grpc_method="` + method + `".* (\d+)$`).FindSubmatch(metrics)
	if counter == nil {
		d.env.t.Fatalf("testenv: etcd counts no calls of %s", method)
	}
	calls, err := strconv.Atoi(string(counter[1]))
	d.env.check(err)
	return calls
}

// Keys lists every key, in order.
func (d *Etcd) Keys() []string {
	d.env.t.Helper()
	var keys []string
	for _, kv := range d.read().KVs {
		keys = append(keys, string(kv.Key))
	}
	return keys
}

// Values returns every value, by key.
func (d *Etcd) Values() map[string]string {
	d.env.t.Helper()
	values := map[string]string{}
	for _, kv := range d.read().KVs {
		values[string(kv.Key)] = string(kv.Value)
	}
	return values
}

// Revision returns a number that rises with every write.
func (d *Etcd) Revision() int64 {
	d.env.t.Helper()
	return d.read().Header.Revision
}

type etcdRange struct {
	Header struct {
		Revision int64 `json:",string"`
	}
	KVs []struct{ Key, Value []byte }
}

func (d *Etcd) read() (all etcdRange) {
	d.env.t.Helper()
	d.env.Eventually("etcd lists its keys", func() error { return post(d, "kv/range", `{"key":"AA==","range_end":"AA=="}`, &all) })
	return all
}

// post uses the JSON gateway, which spares every user of this package from compiling etcd's client.
func post[T etcdRange | struct{}](d *Etcd, route, body string, answer *T) error {
	response, err := d.client.Post(d.URL+"/v3/"+route, "application/json", strings.NewReader(body))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("got %s", response.Status)
	}
	return json.NewDecoder(response.Body).Decode(answer)
}
