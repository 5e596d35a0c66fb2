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

	"steward/internal/record"
)

const probeTimeout = 3 * time.Second

// The check asks whether this machine's own process answers, not who it is, so it verifies no
// certificate, uses no proxy and follows no redirect to elsewhere.
var client = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// probe runs a check once, and says why it fails. The reason is the same for the same fault, since it
// is written to etcd.
func probe(ctx context.Context, check Check) record.Reason {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	err := attempt(ctx, check)
	errno, isErrno := errors.AsType[syscall.Errno](err)
	_, isExit := errors.AsType[*exec.ExitError](err)
	_, isStatus := errors.AsType[badStatus](err)
	switch {
	case err == nil:
		return record.Reason{}
	case isErrno:
		return record.Reason{Code: record.CheckFails, Value: errno.Error()}
	case ctx.Err() != nil:
		return record.Reason{Code: record.CheckTimedOut, Wait: probeTimeout}
	case isExit, isStatus:
		return record.Reason{Code: record.CheckFails, Value: err.Error()}
	}
	return record.Reason{Code: record.CheckFails, Detail: err.Error()}
}

func attempt(ctx context.Context, check Check) error {
	address, isAddress := check.Rules.Address(check.Port)
	switch {
	case !isAddress:
		return runCommand(ctx, check)
	case address.Scheme != "tcp":
		return get(ctx, address.String())
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address.Host)
	if err == nil {
		_ = conn.Close()
	}
	return err
}

// badStatus is an HTTP status that fails a check.
type badStatus int

func (s badStatus) Error() string { return fmt.Sprintf("status %d", int(s)) }

func get(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // This leaves out the address, which may hold a password.
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return badStatus(response.StatusCode)
	}
	return nil
}

// runCommand gives the command none of stewardd's variables, which may hold credentials, and keeps
// none of its output, which may too.
func runCommand(ctx context.Context, check Check) error {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", check.Rules.Check)
	cmd.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", fmt.Sprint("STEWARD_PORT=", check.Port)}
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	check.Mounts.applyTo(cmd)
	return cmd.Run()
}
