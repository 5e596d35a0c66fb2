package podman

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"steward/manifest/quadlet"
)

// generatorPaths are where Podman installs its generator, strongest first.
var generatorPaths = []string{
	"/usr/local/lib/systemd/system-generators/podman-system-generator",
	"/usr/lib/systemd/system-generators/podman-system-generator",
	"/lib/systemd/system-generators/podman-system-generator",
}

// Generator is Quadlet's program. Another release of Podman gives another value.
type Generator struct {
	path     string
	modified time.Time
}

// FindGenerator reports false if the host has no Podman, or one from before Quadlet.
func FindGenerator() (Generator, bool) {
	for _, path := range generatorPaths {
		if info, err := os.Stat(path); err == nil {
			return Generator{path, info.ModTime()}, true
		}
	}
	return Generator{}, false
}

var release = regexp.MustCompile(`\d+\.\d+`)

// Version returns Podman's release, such as "5.4".
func (g Generator) Version(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, briefly)
	defer cancel()
	out, err := command(ctx, g.path, "-version").Output()
	if version := release.Find(out); version != nil {
		return string(version), nil
	}
	return "", cmp.Or(err, errors.New("it prints no version"))
}

// Refusal is the generator's answer to a file that it makes no service of.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// logPrefix begins each line of the generator's log.
var logPrefix = regexp.MustCompile(`^[\w-]+\[\d+\]: (converting "[^"]*": )?`)

// Generate returns the service for an input. It works in a folder of its own beneath scratch, which systemd never
// reads, so nothing else on the host sees the files, and they do not see the host's.
func (g Generator) Generate(ctx context.Context, in quadlet.Input, scratch string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, briefly)
	defer cancel()
	work, err := os.MkdirTemp(scratch, "quadlet-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	sources, results := filepath.Join(work, "in"), filepath.Join(work, "out")
	if err := cmp.Or(os.Mkdir(sources, 0o700), os.Mkdir(results, 0o700)); err != nil {
		return "", err
	}
	for name, text := range in.Files {
		if err := os.WriteFile(filepath.Join(sources, name), []byte(text), 0o600); err != nil {
			return "", err
		}
	}

	var log bytes.Buffer
	cmd := command(ctx, g.path, "-no-kmsg-log", results)
	cmd.Env, cmd.Stderr = append(cmd.Env, "QUADLET_UNIT_DIRS="+sources), &log
	runErr := cmd.Run()
	if service, found := serviceFrom(results, filepath.Join(sources, in.Main)); found && runErr == nil {
		// Podman has resolved relative paths against the folder of the sources.
		return strings.NewReplacer(sources, quadlet.Home, work, filepath.Dir(quadlet.Home)).Replace(service), nil
	}
	if complaint := complaintIn(log.String()); complaint != "" && ctx.Err() == nil {
		return "", Refusal(strings.ReplaceAll(complaint, sources+"/", ""))
	}
	return "", cmp.Or(runErr, errors.New("it made no service"))
}

// serviceFrom finds the service that has been made of a source. It leaves out the line that says so, since systemd
// would look for that file.
func serviceFrom(results, source string) (service string, found bool) {
	paths, _ := filepath.Glob(filepath.Join(results, "*.service")) // The pattern is valid.
	for _, path := range paths {
		data, _ := os.ReadFile(path) // What cannot be read is not the service.
		if before, after, found := strings.Cut(string(data), "\nSourcePath="+source+"\n"); found {
			return before + "\n" + after, true
		}
	}
	return "", false
}

// complaintIn returns the first line of the generator's log that is no warning.
func complaintIn(log string) string {
	for line := range strings.Lines(log) {
		if line = logPrefix.ReplaceAllString(strings.TrimSpace(line), ""); line != "" && !strings.HasPrefix(line, "Warning") {
			return line
		}
	}
	return ""
}
