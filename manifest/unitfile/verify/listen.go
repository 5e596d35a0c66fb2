package verify

import (
	"net/netip"
	"strconv"
	"strings"

	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

// maxSocketPath is what the kernel's address of a Unix socket holds.
const maxSocketPath = 107

// listening makes the check of an address that may have specifiers. One that stands for a word of the host's,
// such as its name, can hardly be part of an IP address or a port.
func listening(checkAddress func(string) *fault) check {
	checkKnown := expanded(checkAddress)
	return func(name unitfile.Name, value string) *fault {
		f := checkKnown(name, value)
		if f != nil || !hasWordSpecifier(value) {
			return f
		}
		if guess, _ := expand(name, value, ""); checkAddress(guess) != nil {
			return doubtful(`write an IP address or only the port, and "%%" before an interface`, "its specifier stands for a name, and systemd looks up none")
		}
		return nil
	}
}

// checkListenAddress checks the value of ListenStream= or ListenDatagram=.
func checkListenAddress(address string) *fault {
	const hint = "write a port, an IP address with a port such as 127.0.0.1:80 or [::1]:80, or an absolute path"
	if strs.HasAnyPrefix(address, "/", "@", "vsock") {
		return checkPacketAddress(address)
	}
	// An interface may follow the port.
	address, _, _ = strings.Cut(address, "%")
	colon := strings.LastIndexByte(address, ':')
	host, port := address[:max(colon, 0)], address[colon+1:]
	switch {
	case !isPort(port):
		return invalid(hint, "it has no port from 1 to 65535")
	case colon < 0 || isListenHost(host):
		return nil
	case host == "" || host == "*":
		return invalid("to listen on every address, write only the port: "+port, "it has no IP address before the colon")
	case host == "localhost":
		return invalid("write 127.0.0.1:"+port, "systemd looks up no host names")
	}
	return invalid(hint, "%q is no IP address", host)
}

// checkPacketAddress checks an address that is not on a network: a path, "@" and an abstract name, or that of
// a virtual machine's socket.
func checkPacketAddress(address string) *fault {
	// systemd shortens the old name of /run before it measures.
	length := len(address)
	if strings.HasPrefix(address, "/var/run/") {
		length -= len("/var")
	}
	switch {
	case strings.HasPrefix(address, "vsock"):
	case !strs.HasAnyPrefix(address, "/", "@") || len(address) == 1:
		return invalid(`write an absolute path, or "@" and a name`, "it is no Unix socket")
	case length > maxSocketPath:
		return invalid("shorten it", "a socket's path can have at most %d bytes", maxSocketPath)
	}
	return nil
}

func isPort(text string) bool {
	port, ok := parseInteger(text)
	return ok && port >= 1 && port <= 65535
}

func isListenHost(host string) bool {
	if inner, isBracketed := strings.CutPrefix(host, "["); isBracketed {
		inner, closed := strings.CutSuffix(inner, "]")
		ip, err := netip.ParseAddr(inner)
		return closed && err == nil && ip.Is6()
	}
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.Is4()
}

// parseInteger reads a number as systemd does: with a prefix such as 0x, or a leading 0, it is in another base.
func parseInteger(text string) (n int64, ok bool) {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 0, 64)
	return n, err == nil && !strings.Contains(text, "_")
}
