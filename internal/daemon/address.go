package daemon

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"time"
)

// unroutedDelay is how long an address that no route vouches for must be the best before it is advertised. It
// rides out a link that goes down or a DHCP lease that is late, when the best that is left may be a bridge's.
const unroutedDelay = 10 * time.Second

// advertised is the address that the host gives as its fact ip. The zero value has none.
type advertised struct {
	ip netip.Addr
	// routed says that the host reaches etcd from ip. Otherwise ip is merely its first address.
	routed bool
	// candidate has been the host's first address since candidateSince, and is not advertised yet.
	candidate      netip.Addr
	candidateSince time.Time
}

// next returns what to advertise now that the host has these addresses. route gives the address from which
// the host reaches etcd, or the zero value. It may ask DNS, so it is called only when it can change the answer.
func (a advertised) next(own []netip.Addr, route func() netip.Addr, now time.Time) advertised {
	if a.routed && slices.Contains(own, a.ip) {
		return advertised{ip: a.ip, routed: true}
	}
	if ip := route(); ip.IsValid() {
		return advertised{ip: ip, routed: true}
	}
	switch {
	case len(own) == 0:
		return advertised{ip: a.ip, routed: a.routed} // To have none would break every template that reads it.
	case !a.ip.IsValid(), own[0] == a.ip, own[0] == a.candidate && now.Sub(a.candidateSince) >= unroutedDelay:
		return advertised{ip: own[0]}
	case own[0] != a.candidate:
		a.candidate, a.candidateSince = own[0], now
	}
	return a
}

// ownAddresses lists the host's addresses that are neither loopback nor link-local, in the kernel's order.
func ownAddresses() []netip.Addr {
	addresses, _ := net.InterfaceAddrs() // Without them, the last address stands.
	var own []netip.Addr
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			own = append(own, prefix.Addr())
		}
	}
	return own
}

// routeTo returns the address from which the host reaches the first endpoint that it has a route to, loopback aside.
func routeTo(endpoints []string) netip.Addr {
	for _, endpoint := range endpoints {
		u, err := url.Parse(endpoint)
		if err != nil {
			continue
		}
		// Dialling UDP only picks a route: it sends nothing.
		conn, err := (&net.Dialer{Timeout: lookupTimeout}).Dial("udp", u.Host)
		if err != nil {
			continue
		}
		ip := conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()
		_ = conn.Close()
		if ip.IsGlobalUnicast() {
			return ip
		}
	}
	return netip.Addr{}
}
