package systemd

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
)

// MinimumVersion is the oldest systemd that steward works with. An older one ignores LoadCredential=, and so
// would start units without their secrets.
const MinimumVersion = 247

// release matches the number at the start of a version such as "252.38-1~deb12u1", "v256~rc3" or "systemd 219".
var release = regexp.MustCompile(`^\D*(\d{1,6})`)

// Version returns the release of the systemd that answers, such as 252. Only a daemon-reexec changes it.
func (c *Conn) Version(ctx context.Context) (int, error) {
	defer c.startTimeout().Stop()
	var version string
	err := c.bus.Object(busName, managerPath).CallWithContext(ctx, "org.freedesktop.DBus.Properties.Get", 0, busName+".Manager", "Version").Store(&version)
	if err != nil {
		return 0, err
	}
	return parseVersion(version)
}

// ReadVersion is [Conn.Version] on a connection of its own.
func ReadVersion(ctx context.Context) (int, error) {
	conn, err := Dial(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	return conn.Version(ctx)
}

func parseVersion(version string) (int, error) {
	match := release.FindStringSubmatch(version)
	if match == nil {
		return 0, fmt.Errorf("systemd gives its version as %q, which has no number", version)
	}
	return strconv.Atoi(match[1])
}

// CheckVersion says why steward cannot work with a release of systemd.
func CheckVersion(version int) error {
	if version >= MinimumVersion {
		return nil
	}
	return fmt.Errorf("this host runs systemd %d, and steward needs %d or later, since an older one starts units without their secrets; "+
		"upgrade the host, for example to Debian 11, Ubuntu 22.04 or RHEL 9", version, MinimumVersion)
}
