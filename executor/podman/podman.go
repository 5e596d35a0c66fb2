// Package podman runs the host's own Podman: its generator, which makes a service of a Quadlet file, and its commands
// for images. No container is started from here; that is left to the generated service.
package podman

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// briefly bounds a command that needs no network.
const briefly = 10 * time.Second

// command gives a program stewardd's proxies and paths, but neither its settings nor its line to systemd.
func command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "STEWARD") || strings.HasPrefix(variable, "NOTIFY_SOCKET=") || strings.HasPrefix(variable, "WATCHDOG_")
	})
	cmd.Dir = "/"
	// Podman clears away half a download when it is asked to end.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = time.Second
	return cmd
}

// lastComplaint runs a command. If that fails, the error is the last line that it wrote to its standard error.
func lastComplaint(cmd *exec.Cmd) error {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	err := cmd.Run()
	text := strings.TrimSpace(stderr.String())
	if err == nil || text == "" {
		return err
	}
	return errors.New(strings.TrimPrefix(text[strings.LastIndexByte(text, '\n')+1:], "Error: "))
}
