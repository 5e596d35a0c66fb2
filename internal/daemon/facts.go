package daemon

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"steward/executor/podman"
	"steward/internal/config"
	"steward/internal/record"
	"steward/internal/wake"
	"steward/internal/words"
	"steward/manifest/metadata"
)

// factsEvery is how often the facts that can change are read again.
const factsEvery = 2 * time.Second

// describeHost gives the part of the machine's record that the host itself determines, and that stays as it
// is while stewardd runs.
func describeHost() (record.Machine, error) {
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
	return record.Machine{ID: string(bytes.TrimSpace(id)), Boot: string(bytes.TrimSpace(boot)), Hardware: hardwareID(), Facts: facts}, nil
}

// hardwareID tells this computer or virtual machine from one that boots a clone of its disk. It is a digest, since
// only root may read the firmware's name.
func hardwareID() string {
	for _, path := range []string{"/sys/class/dmi/id/product_uuid", "/sys/firmware/devicetree/base/serial-number"} {
		if name, err := os.ReadFile(path); err == nil {
			digest := sha256.Sum256(bytes.Trim(name, "\n\x00"))
			return hex.EncodeToString(digest[:8])
		}
	}
	return ""
}

// liveFacts follows the facts that change while stewardd runs.
type liveFacts struct {
	endpoints []string
	log       *slog.Logger
	address   advertised
	// systemdVersion returns the release of the host's systemd.
	systemdVersion func() int
	// podmanVersion is what generator has answered.
	generator     podman.Generator
	podmanVersion string
	// current has the facts as they were last read. Its maps are never changed.
	current *wake.Latest[metadata.Metadata]
	// publicKeys are those of keys. They are no metadata, which templates and units would see.
	keys       keyFile
	publicKeys *wake.Latest[[]string]
	// listener is where the --listen of config takes tokens, with its certificate as that is now.
	config   *config.Config
	listener *wake.Latest[record.Endpoint]
}

func readLiveFacts(c *config.Config, endpoints []string, systemdVersion func() int, log *slog.Logger) *liveFacts {
	f := &liveFacts{endpoints: endpoints, systemdVersion: systemdVersion, log: log, current: wake.NewLatest[metadata.Metadata](nil)}
	f.keys, f.publicKeys = keyFile{path: c.AgeIdentity}, wake.NewLatest[[]string](nil)
	f.config, f.listener = c, wake.NewLatest[record.Endpoint](nil)
	f.read()
	return f
}

// read brings the facts up to date, and reports whether any has changed.
func (f *liveFacts) read() (changed bool) {
	facts := metadata.Metadata{metadata.SystemdKey: strconv.Itoa(f.systemdVersion())}
	if ip := f.readAddress(); ip.IsValid() {
		facts["ip"] = ip.String()
	}
	if version := f.readPodman(); version != "" {
		facts[metadata.PodmanKey] = version
	}
	keys := f.keys.read()
	listener := listenerEndpoint(f.config, facts["ip"])
	changed = !maps.Equal(facts, f.current.Get()) || !slices.Equal(keys, f.publicKeys.Get()) || listener != f.listener.Get()
	f.listener.Set(listener)
	f.publicKeys.Set(keys)
	f.current.Set(facts)
	return changed
}

// readPodman asks for Podman's release only when its generator is new, or has not answered yet.
func (f *liveFacts) readPodman() string {
	generator, found := podman.FindGenerator()
	if !found {
		return ""
	}
	if generator != f.generator {
		if version, err := generator.Version(context.Background()); err == nil {
			f.generator, f.podmanVersion = generator, version
		}
	}
	return f.podmanVersion
}

// readAddress logs each new address, with the others that an operator may have meant.
func (f *liveFacts) readAddress() netip.Addr {
	last, own := f.address.ip, ownAddresses()
	f.address = f.address.next(own, func() netip.Addr { return routeTo(f.endpoints) }, time.Now())
	ip := f.address.ip
	if ip == last {
		return ip
	}
	details := []any{"ip", ip, "reason", "it is the host's first"}
	if f.address.routed {
		details = []any{"ip", ip, "reason", "the host reaches etcd from it"}
	}
	var others []string
	for _, other := range own {
		if other != ip {
			others = append(others, other.String())
		}
	}
	if len(others) > 0 {
		details = append(details, "others", words.NameList(others))
	}
	f.log.Info("advertising this address, unless the machine's metadata sets ip", details...)
	return ip
}

// follow calls changed after each change, until ctx ends.
func (f *liveFacts) follow(ctx context.Context, changed func()) {
	for wake.Pause(ctx, factsEvery) {
		if f.read() {
			changed()
		}
	}
}
