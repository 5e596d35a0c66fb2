package health

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"syscall"
	"time"

	"steward/manifest"
)

const probeTimeout = 3 * time.Second

// The check asks whether this machine's own process answers, not who it is, so it verifies no
// certificate, uses no proxy and follows no redirect to elsewhere.
var client = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// probe runs a check once. Its error is the same for the same fault, since it is written to etcd.
func probe(ctx context.Context, rules manifest.Health, port int) (err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	switch address, ok := rules.Address(port); {
	case !ok:
		err = runCommand(ctx, rules.Check, port)
	case address.Scheme == "tcp":
		var conn net.Conn
		if conn, err = new(net.Dialer).DialContext(ctx, "tcp", address.Host); err == nil {
			_ = conn.Close()
		}
	default:
		err = get(ctx, address.String())
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("no answer within %s", probeTimeout)
	}
	return err
}

func get(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the address, which may hold a password
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("status %d", response.StatusCode)
	}
	return nil
}

// runCommand gives the command none of stewardd's variables, which may hold credentials, and keeps
// none of its output, which may too.
func runCommand(ctx context.Context, line string, port int) error {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	cmd.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", fmt.Sprint("STEWARD_PORT=", port)}
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd.Run()
}
