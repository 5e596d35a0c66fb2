package executor

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"steward/executor/artifact"
	"steward/executor/install"
	"steward/executor/podman"
	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/quadlet"
	"steward/manifest/unitfile"
)

// secretsInContainer is where a container finds its secrets, as it would those of Podman's own.
const secretsInContainer = "/run/secrets"

// generation names one run of the generator.
type generation struct {
	generator podman.Generator
	// header is the first line of the service, and tells its input from any other.
	header string
}

// generated is the result of a generation: a service, or why there is none.
type generated struct {
	service string
	refusal record.Reason
}

// generate returns the service for content from a Quadlet file. Podman's output differs from run to run, so an
// installed service stays for as long as its input does.
func (p preparation) generate(c *manifest.Content) generated {
	if c == nil || c.Quadlet == nil {
		return generated{}
	}
	in := c.GeneratorInput(containerArgs(c, p.artifactDir))
	key := generation{header: fmt.Sprintf("# Generated for steward from %s (%.8x).\n", in.Main, sha256.Sum256(fmt.Appendf(nil, "%q", in.Files)))}
	if r := p.store.Records()[c.Name]; r.HasFiles() && strings.HasPrefix(r.Service, key.header) {
		return generated{service: r.Service}
	}
	var found bool
	if key.generator, found = podman.FindGenerator(); !found {
		return generated{refusal: record.Reason{Code: record.NoPodman}}
	}
	result, known := p.generations[key]
	if !known {
		result = p.runGenerator(key, c, in)
	}
	if result.refusal.Code != record.CannotGenerate {
		p.nextGenerations[key] = result
	}
	return result
}

func (p preparation) runGenerator(key generation, c *manifest.Content, in quadlet.Input) generated {
	var service string
	scratch, err := p.store.ScratchDir()
	if err == nil {
		service, err = key.generator.Generate(context.Background(), in, scratch)
	}
	if errors.As(err, new(podman.Refusal)) {
		return generated{refusal: record.Reason{Code: record.PodmanRefuses, Names: []string{c.Quadlet.File}, Detail: err.Error()}}
	} else if err != nil {
		return generated{refusal: record.Reason{Code: record.CannotGenerate, Detail: err.Error()}}
	}
	if c.Quadlet.Kind() == unitfile.Image && len(c.Artifacts) > 0 {
		service = podman.PullOnlyIfMissing(service, *c.Artifacts[0].Image)
	}
	return generated{service: key.header + service}
}

// containerArgs returns the options that give a container what steward gives to any service: its variables, its
// artifacts and its secrets. The auth file of a registry is not for the container.
func containerArgs(c *manifest.Content, artifactDir string) []string {
	if !c.IsContainer() {
		return nil
	}
	args := []string{"--env=STEWARD_PORT", "--env=" + install.TokenVariable}
	for _, a := range c.Artifacts.Native() {
		if a.InContainer {
			args = append(args, "--volume="+artifact.Source(artifactDir, a)+":"+a.Path+":ro")
		}
	}
	if len(c.Secrets) > 0 {
		args = append(args, "--env=CREDENTIALS_DIRECTORY="+secretsInContainer)
	}
	for _, secret := range c.Secrets {
		if !slices.ContainsFunc(c.Artifacts, func(a manifest.Artifact) bool { return a.Image != nil && a.Image.Credential == secret.Name }) {
			args = append(args, "--volume="+install.SecretPath(secret)+":"+secretsInContainer+"/"+secret.Name+":ro")
		}
	}
	return args
}
