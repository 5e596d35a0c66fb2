package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"

	"steward/internal/record"
	"steward/manifest/metadata"
)

// describeHost gives the part of the machine's record that the host itself determines.
func describeHost(endpoints []string) (record.Machine, error) {
	id, idErr := os.ReadFile("/etc/machine-id")
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	hostname, nameErr := os.Hostname()
	var info unix.Sysinfo_t
	if err := errors.Join(idErr, bootErr, nameErr, unix.Sysinfo(&info)); err != nil {
		return record.Machine{}, fmt.Errorf("cannot identify this host: %w", err)
	}
	facts := metadata.Metadata{
		"hostname": hostname,
		"arch":     runtime.GOARCH,
		"os":       runtime.GOOS,
		"cpus":     strconv.Itoa(runtime.NumCPU()),
		"memory":   strconv.FormatUint(uint64(info.Totalram)*uint64(info.Unit), 10), //nolint:unconvert // the types vary by architecture
	}
	if ip := primaryIP(endpoints); ip != nil {
		facts["ip"] = ip.String()
	}
	return record.Machine{ID: string(bytes.TrimSpace(id)), Boot: string(bytes.TrimSpace(boot)), Facts: facts}, nil
}

// primaryIP is the address from which this host reaches etcd, or else its first that is not local.
func primaryIP(endpoints []string) net.IP {
	for _, endpoint := range endpoints {
		u, err := url.Parse(endpoint)
		if err != nil {
			continue
		}
		// Dialling UDP only picks a route: it sends nothing.
		if conn, err := (&net.Dialer{Timeout: lookupTimeout}).Dial("udp", u.Host); err == nil {
			ip := conn.LocalAddr().(*net.UDPAddr).IP
			_ = conn.Close()
			if ip.IsGlobalUnicast() {
				return ip
			}
		}
	}
	addresses, _ := net.InterfaceAddrs() // Without them, the machine has no ip fact.
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() {
			return network.IP
		}
	}
	return nil
}
