package embedded

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	defaultPort   = 2379
	maxServers    = 9
	lookupTimeout = 5 * time.Second

	maxHostNameLength = 253

	// lonePeerURL is the peer URL of a machine that runs alone. Nothing listens on it or dials it.
	lonePeerURL = "unix://alone:0"
)

// hostName matches a DNS name. The last label may not be a number, so that a mistyped IPv4 address does not pass for a name.
var hostName = regexp.MustCompile(`^([a-z0-9_][a-z0-9_-]{0,62}\.)*([a-z_][a-z0-9_-]{0,62}|[0-9]+[a-z_-][a-z0-9_-]*)\.?$`)

// An address is one entry of the server list, in its one canonical spelling.
type address struct {
	host string
	// port is for clients. The other servers use the next one.
	port int
}

func (a address) String() string    { return net.JoinHostPort(a.host, strconv.Itoa(a.port)) }
func (a address) clientURL() string { return "https://" + a.String() }
func (a address) peerURL() string   { return a.forPeers().clientURL() }

// forPeers returns the address with the port that the other servers dial.
func (a address) forPeers() address { return address{a.host, a.port + 1} }

// parsePeerURL is the inverse of peerURL.
func parsePeerURL(url string) (address, error) {
	a, err := splitAddress(strings.TrimPrefix(url, "https://"))
	a.port--
	return a, err
}

// serverName names a server as the server list does.
func serverName(peerURL string) string {
	if a, err := parsePeerURL(peerURL); err == nil {
		return a.String()
	}
	return peerURL
}

// listenAddress returns where to listen. A name may mean 127.0.1.1 here and a real address
// elsewhere, so a server that is listed by name listens on every interface.
func (a address) listenAddress() string {
	if _, err := netip.ParseAddr(a.host); err != nil && !a.isLoopback() {
		a.host = ""
	}
	return a.String()
}

func (a address) isLoopback() bool {
	ip, err := netip.ParseAddr(a.host)
	return a.host == "localhost" || err == nil && ip.IsLoopback()
}

// Endpoints returns the URLs on which the listed servers serve clients. An
// entry is an IP address or a DNS name, with an optional client port.
func Endpoints(servers []string) ([]string, error) {
	list, err := parseServers(servers)
	var urls []string
	for _, a := range list {
		urls = append(urls, a.clientURL())
	}
	return urls, err
}

func parseServers(servers []string) ([]address, error) {
	if len(servers) > maxServers {
		return nil, fmt.Errorf("%d servers are listed, and the limit is %d; list three or five, as other machines need no entry", len(servers), maxServers)
	}
	var list []address
	for _, entry := range servers {
		a, err := parseAddress(entry)
		if err != nil {
			return nil, err
		}
		for _, b := range list {
			switch {
			case a == b:
				return nil, fmt.Errorf("server %q is listed twice; list each server once", entry)
			case a.host == b.host && (a.port == b.port+1 || b.port == a.port+1):
				return nil, fmt.Errorf("servers %q and %q overlap, as each also takes the next port; choose ports further apart", b, a)
			case a.isLoopback() != b.isLoopback():
				return nil, fmt.Errorf("servers %q and %q mix loopback and other addresses; list each as the other machines reach it", b, a)
			}
		}
		list = append(list, a)
	}
	return list, nil
}

func parseAddress(entry string) (address, error) {
	a, err := splitAddress(strings.ToLower(strings.TrimSpace(entry)))
	if err == nil && (a.port < 1 || a.port > 65534) {
		err = errors.New("the port must be from 1 to 65534")
	}
	if err != nil {
		return a, fmt.Errorf("server %q: %w; write it like 10.0.0.1, [fd00::1]:2379 or a.example.com", entry, err)
	}
	return a, nil
}

// splitAddress reads HOST or HOST:PORT. It does not check the port's range.
func splitAddress(text string) (address, error) {
	if strings.Contains(text, "/") {
		return address{}, errors.New("it takes no scheme, path or prefix length")
	}
	host, portText, err := net.SplitHostPort(text)
	if err != nil {
		host = withoutBrackets(text)
		portText = strconv.Itoa(defaultPort)
	}
	port, err := strconv.Atoi(portText)
	if err != nil {
		return address{}, errors.New("the port is not a number")
	}
	host, err = canonicalHost(host)
	return address{host, port}, err
}

func withoutBrackets(host string) string {
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		return host[1 : len(host)-1]
	}
	return host
}

// canonicalHost gives an IP address or a name the one spelling by which servers compare their lists.
func canonicalHost(host string) (string, error) {
	ip, err := netip.ParseAddr(host)
	if err != nil {
		if len(host) > maxHostNameLength || !hostName.MatchString(host) {
			return "", errors.New("not an IP address or a host name")
		}
		return strings.TrimSuffix(host, "."), nil
	}
	ip = ip.Unmap()
	if ip.IsUnspecified() || ip.IsMulticast() || ip.Zone() != "" {
		return "", errors.New("other machines cannot reach a server at this address")
	}
	return ip.String(), nil
}

// IsServer reports whether this host is one of the listed servers. If that
// depends on a name that DNS cannot resolve for now, it fails with a
// [*net.DNSError], and is worth calling again.
func IsServer(servers []string) (bool, error) {
	list, err := parseServers(servers)
	if err != nil {
		return false, err
	}
	own, err := ownAddresses(list)
	return len(own) > 0, err
}

// ownAddresses returns the entries that name this host. A failed look-up is an error only if there are none.
func ownAddresses(list []address) (own []address, err error) {
	interfaces, err := net.InterfaceAddrs()
	if err != nil {
		return nil, fmt.Errorf("cannot list this host's addresses: %w", err)
	}
	// Debian maps a host's own name to 127.0.1.1, which no interface lists.
	isOwn := func(ip net.IP) bool {
		return ip.IsLoopback() || slices.ContainsFunc(interfaces, func(a net.Addr) bool {
			network, ok := a.(*net.IPNet)
			return ok && network.IP.Equal(ip)
		})
	}
	name, _ := os.Hostname() // The name matters only where a look-up fails.
	for _, a := range list {
		ips, lookupErr := lookUp(a.host)
		var dns *net.DNSError
		switch {
		case slices.ContainsFunc(ips, isOwn), lookupErr != nil && strings.EqualFold(a.host, name):
			own = append(own, a)
		case errors.As(lookupErr, &dns) && !dns.IsNotFound:
			err = fmt.Errorf("cannot tell whether this host is the server %q: %w", a.host, lookupErr)
		}
	}
	if len(own) > 0 {
		return own, nil
	}
	return nil, err
}

func lookUp(host string) ([]net.IP, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	return net.DefaultResolver.LookupIP(ctx, "ip", host)
}

// findSelf returns this host's entry in the list.
func findSelf(list []address, self string) (address, error) {
	if self != "" {
		a, err := parseAddress(self)
		if err == nil && !slices.Contains(list, a) {
			err = fmt.Errorf("%q is not one of the servers %v", self, list)
		}
		return a, err
	}
	own, err := ownAddresses(list)
	switch {
	case err != nil:
		return address{}, err
	case len(own) == 0:
		return address{}, fmt.Errorf("this host has none of the addresses of the servers %v", list)
	case len(own) > 1:
		return address{}, fmt.Errorf("the servers %q and %q are both this host; list each host once", own[0], own[1])
	}
	return own[0], nil
}
