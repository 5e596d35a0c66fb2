package podman

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"steward/manifest/quadlet"
)

// maxPull bounds the pull of one image.
const maxPull = time.Hour

// StorageDir is where Podman keeps images unless the host says otherwise.
const StorageDir = "/var/lib/containers"

func imageCommand(ctx context.Context, image quadlet.Image, args ...string) *exec.Cmd {
	cmd := command(ctx, "podman", slices.Concat(image.GlobalArgs, []string{"image"}, args)...)
	cmd.Env = append(cmd.Env, image.Env...)
	return cmd
}

// Has reports whether the host has an image.
func Has(ctx context.Context, image quadlet.Image) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, briefly)
	defer cancel()
	cmd := imageCommand(ctx, image, "exists", "--", image.Name)
	err := lastComplaint(cmd)
	if cmd.ProcessState.ExitCode() == 1 {
		return false, nil
	}
	return err == nil, err
}

// Pull gets an image from its registry. auth is the text of an auth file, or empty for the host's own logins.
// It stays in memory.
func Pull(ctx context.Context, image quadlet.Image, auth string) error {
	if image.From == "" {
		return errors.New("the host does not have it, and the unit's pull policy is never")
	}
	ctx, cancel := context.WithTimeout(ctx, maxPull)
	defer cancel()
	args := slices.Concat([]string{"pull", "--quiet"}, image.Args)
	var files []*os.File
	if auth != "" {
		file, err := inMemory(auth)
		if err != nil {
			return fmt.Errorf("cannot hand over the auth file: %w", err)
		}
		defer file.Close()
		args, files = append(args, "--authfile=/proc/self/fd/3"), append(files, file)
	}
	cmd := imageCommand(ctx, image, append(args, "--", image.From)...)
	cmd.ExtraFiles = files
	return lastComplaint(cmd)
}

func inMemory(text string) (*os.File, error) {
	fd, err := unix.MemfdCreate("auth", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "auth")
	if _, err := file.WriteString(text); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Remove takes an image's name away, and the image with its last name. It fails while a container has the image.
func Remove(ctx context.Context, image quadlet.Image) error {
	ctx, cancel := context.WithTimeout(ctx, briefly)
	defer cancel()
	return lastComplaint(imageCommand(ctx, image, "rm", "--ignore", "--", image.Name))
}

// PullOnlyIfMissing rewrites the service of a .image file, which would otherwise need the registry at every start.
// The image has been pulled before the service is installed.
func PullOnlyIfMissing(service string, image quadlet.Image) string {
	if len(image.GlobalArgs) > 0 || strings.ContainsAny(image.Name, ` "'\`) {
		return service
	}
	const key = "\nExecStart="
	start := strings.LastIndex(service, key) + len(key)
	return service[:start] + `/bin/sh -c '"$$1" image exists -- "$$0" || exec "$$@"' ` + image.Name + " " + service[start:]
}
