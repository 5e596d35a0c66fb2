package token

import (
	"crypto/ed25519"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"steward/internal/record"
)

const (
	// maxListeners is how many machines with --listen a token names.
	maxListeners = 5
	// maxEndpoints bounds the connections that one request can try.
	maxEndpoints = 25
)

// Servers says where the API answers, and how to verify that.
type Servers struct {
	// Endpoints are tried in order.
	Endpoints []record.Endpoint `json:"endpoints"`
	// Authorities are the public keys that sign for a cluster key. They vouch for each endpoint that has no pin.
	Authorities []ed25519.PublicKey `json:"authorities,omitempty"`
	// TrustsSuccessors extends that to the keys which have replaced them. It is for joined hosts: a token ends with its key.
	TrustsSuccessors bool `json:"-"`
}

// ServersOf says where a cluster answers: at the embedded servers if it has those, and otherwise at the machines
// whose --listen speaks HTTPS, the live ones first.
func ServersOf(state *record.State, embedded Servers) Servers {
	if len(embedded.Endpoints) > 0 {
		return embedded
	}
	var alive, absent []record.Endpoint
	for _, name := range state.Names() {
		switch listener := state.Machines[name].Listener; {
		case listener.Address == "":
		case state.Alive(name):
			alive = append(alive, listener)
		default:
			absent = append(absent, listener)
		}
	}
	endpoints := slices.Concat(alive, absent)
	return Servers{Endpoints: endpoints[:min(len(endpoints), maxListeners)]}
}

// At returns the same servers behind other addresses, as of a tunnel or a load balancer. Any of the servers may
// answer at each. An address with no port has that of the first server.
func (s Servers) At(addresses []string) (Servers, error) {
	_, usualPort, _ := net.SplitHostPort(s.Endpoints[0].Address)
	moved := Servers{Authorities: s.Authorities}
	for _, given := range addresses {
		address, err := withPort(given, usualPort)
		if err != nil {
			return Servers{}, err
		}
		for _, e := range s.Endpoints {
			e.Address = address
			if !slices.Contains(moved.Endpoints, e) {
				moved.Endpoints = append(moved.Endpoints, e)
			}
		}
	}
	if len(moved.Endpoints) > maxEndpoints {
		return Servers{}, fmt.Errorf("%d addresses are too many for one token; give up to five", len(addresses))
	}
	return moved, nil
}

func withPort(address, usualPort string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), usualPort
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" || strings.ContainsAny(host, "/ ") {
		return "", fmt.Errorf("%q is no server's address; write HOST or HOST:PORT", address)
	}
	return net.JoinHostPort(host, port), nil
}

// Addresses lists each address once.
func (s Servers) Addresses() []string {
	var addresses []string
	for _, e := range s.Endpoints {
		addresses = append(addresses, e.Address)
	}
	return slices.Compact(addresses)
}

// URLs are where embedded servers answer etcd's clients.
func (s Servers) URLs() []string {
	var urls []string
	for _, address := range s.Addresses() {
		urls = append(urls, "https://"+address)
	}
	return urls
}

func (s Servers) valid() bool {
	isDamaged := func(key ed25519.PublicKey) bool { return len(key) != ed25519.PublicKeySize }
	return len(s.Endpoints) > 0 && len(s.Endpoints) <= maxEndpoints && !slices.ContainsFunc(s.Authorities, isDamaged)
}
