package testenv

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
)

// RegistryAddress is where an environment's [Registry] listens. Hosts are set up to trust it.
const RegistryAddress = HubIP + ":5000"

// Registry is a registry of container images.
type Registry struct {
	// Server is Debian's docker-registry. Its log has a line for each request.
	*Server
}

// Image is the content of a container image.
type Image struct {
	// Files are by absolute path. All are executable.
	Files map[string]string
	// Entrypoint comes before the arguments that a container is given.
	Entrypoint []string
}

// Registry starts the environment's one registry, with no images.
func (e *Env) Registry() *Registry {
	e.t.Helper()
	config := fmt.Sprintf("version: 0.1\nlog: {level: warn}\nhttp: {addr: %q}\nstorage: {filesystem: {rootdirectory: %q}}\n",
		RegistryAddress, e.mkdir("registry"))
	e.check(os.WriteFile(e.path("registry.yaml"), []byte(config), 0o600))
	s := &Server{Address: RegistryAddress, env: e, name: "registry"}
	s.args = []string{e.program("docker-registry"), "serve", e.path("registry.yaml")}
	s.Start()
	return &Registry{s}
}

// Busybox returns an image whose /bin/sh has all of busybox's commands, such as sleep, httpd and wget.
// The caller may add files.
func (e *Env) Busybox() Image {
	e.t.Helper()
	program, err := os.ReadFile(e.tree(Trixie) + "/usr/bin/busybox")
	e.check(err)
	return Image{Files: map[string]string{"/bin/sh": string(program)}}
}

// The parts of the OCI image format that Push needs.
type (
	ociManifest struct {
		SchemaVersion int             `json:"schemaVersion"`
		MediaType     string          `json:"mediaType"`
		Config        ociDescriptor   `json:"config"`
		Layers        []ociDescriptor `json:"layers"`
	}
	ociDescriptor struct {
		MediaType string `json:"mediaType"`
		Digest    string `json:"digest"`
		Size      int    `json:"size"`
	}
	ociConfig struct {
		Architecture string `json:"architecture"`
		OS           string `json:"os"`
		Config       struct {
			Entrypoint []string `json:",omitempty"`
		} `json:"config"`
		RootFS struct {
			Type    string   `json:"type"`
			DiffIDs []string `json:"diff_ids"`
		} `json:"rootfs"`
	}
)

// Push stores an image under a name and tag, such as "app:1", and returns the reference that hosts pull it by.
// A tag that exists is moved.
func (r *Registry) Push(nameAndTag string, image Image) (reference string) {
	e := r.env
	e.t.Helper()
	name, tag, _ := strings.Cut(nameAndTag, ":")
	repository := "http://" + r.Address + "/v2/" + name
	layer := r.upload(repository, "application/vnd.oci.image.layer.v1.tar", e.tarOf(image.Files))

	config := ociConfig{Architecture: runtime.GOARCH, OS: "linux"}
	config.Config.Entrypoint = image.Entrypoint
	config.RootFS.Type = "layers"
	config.RootFS.DiffIDs = []string{layer.Digest}
	configJSON, err := json.Marshal(config)
	e.check(err)

	manifest := ociManifest{
		SchemaVersion: 2,
		MediaType:     "application/vnd.oci.image.manifest.v1+json",
		Config:        r.upload(repository, "application/vnd.oci.image.config.v1+json", configJSON),
		Layers:        []ociDescriptor{layer},
	}
	manifestJSON, err := json.Marshal(manifest)
	e.check(err)
	r.send(http.MethodPut, repository+"/manifests/"+tag, manifest.MediaType, manifestJSON)
	return r.Address + "/" + nameAndTag
}

// upload stores a blob.
func (r *Registry) upload(repository, mediaType string, content []byte) ociDescriptor {
	r.env.t.Helper()
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(content))
	session := r.send(http.MethodPost, repository+"/blobs/uploads/", "", nil).Get("Location")
	r.send(http.MethodPut, session+"&digest="+digest, "application/octet-stream", content)
	return ociDescriptor{MediaType: mediaType, Digest: digest, Size: len(content)}
}

// send makes a request that has to succeed, and returns the answer's header.
func (r *Registry) send(method, url, contentType string, body []byte) http.Header {
	e := r.env
	e.t.Helper()
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	e.check(err)
	request.Header.Set("Content-Type", contentType)
	response, err := e.HTTPClient().Do(request)
	e.check(err)
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		answer, _ := io.ReadAll(response.Body)
		e.t.Fatalf("testenv: %s %s: %s: %s", method, url, response.Status, answer)
	}
	return response.Header
}

// tarOf returns an archive of executable files. The same files give the same bytes.
func (e *Env) tarOf(files map[string]string) []byte {
	e.t.Helper()
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		e.check(archive.WriteHeader(&tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: 0o755, Size: int64(len(files[path]))}))
		_, err := io.WriteString(archive, files[path])
		e.check(err)
	}
	e.check(archive.Close())
	return out.Bytes()
}
