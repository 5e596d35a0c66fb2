package testenv

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// ShopReleaseFile is the file of examples/app in which a release changes one line.
const ShopReleaseFile = "units/shop-.service.d/release.conf"

// A ShopRelease is one version of examples/app, before it is packed.
type ShopRelease struct {
	Version string
	// Files are by their path in the release's folder. The caller may change them.
	Files map[string]string
}

// ShopRelease returns the example's program and its folder release, in which the confirmation names the version.
func (e *Env) ShopRelease(version string) ShopRelease {
	e.t.Helper()
	program, err := os.ReadFile(filepath.Join(e.checkout(), "bin", "shop"))
	if err != nil {
		Unavailable(e.t, "the program of examples/app is not built, as scripts/setup does")
	}
	files := e.ShopFiles("release")
	files["shop"] = string(program)
	files["confirmation.txt"] = strings.Replace(files["confirmation.txt"], "Version 1", "Version "+version, 1)
	return ShopRelease{Version: version, Files: files}
}

// ShopFiles returns the files in a folder of examples/app, by their path in it.
func (e *Env) ShopFiles(folder string) map[string]string {
	e.t.Helper()
	tree := os.DirFS(filepath.Join(e.checkout(), "examples", "app", folder))
	files := map[string]string{}
	e.check(fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, path)
		files[path] = string(content)
		return err
	}))
	return files
}

// ShopUnits returns the units of examples/app and the files that they ship, by their path in a repository.
// All run the archive.
func (e *Env) ShopUnits(first ShopArchive) map[string]string {
	e.t.Helper()
	tree := map[string]string{}
	for _, folder := range []string{"units", "files"} {
		for path, content := range e.ShopFiles(folder) {
			tree[folder+"/"+path] = first.Pin(content)
		}
	}
	return tree
}

// A ShopArchive is a release that is packed for a server.
type ShopArchive struct {
	server  *FileServer
	name    string
	content []byte
}

// Pack makes the archive of a release. The server does not have it until [ShopArchive.Publish].
func (r ShopRelease) Pack(server *FileServer) ShopArchive {
	e := server.env
	e.t.Helper()
	var content bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&content, gzip.NoCompression) // Compressing is slow under the race detector.
	e.check(err)
	_, err = zipped.Write(e.tarOf(r.Files))
	e.check(err)
	e.check(zipped.Close())
	return ShopArchive{server: server, name: "shop-" + r.Version + ".tar.gz", content: content.Bytes()}
}

// Publish puts the archive on its server.
func (a ShopArchive) Publish() { a.server.Publish(a.name, a.content) }

var artifactLine = regexp.MustCompile(`(?m)^Artifact=\S+ (\S+).*$`)

// Pin returns a unit's text with the archive's URL and digest in its Artifact= line, if it has one.
func (a ShopArchive) Pin(unit string) string {
	return artifactLine.ReplaceAllString(unit, fmt.Sprintf("Artifact=%s $1 sha256=%x", a.server.URL(a.name), sha256.Sum256(a.content)))
}

// ShopImageFile is what [ShopReleaseFile] is to the example's containers.
const ShopImageFile = "units/shop-.container.d/release.conf"

// ShopContainers is like [Env.ShopUnits], but the example's containers replace their services. All run the image.
func (e *Env) ShopContainers(first ShopImage) map[string]string {
	e.t.Helper()
	tree := map[string]string{}
	for _, folder := range []string{"units", "files"} {
		for path, content := range e.ShopFiles(folder) {
			tree[folder+"/"+path] = content
		}
	}
	for path, content := range e.ShopFiles("containers") {
		delete(tree, "units/"+strings.Replace(path, ".container", ".service", 1))
		tree["units/"+path] = first.Pin(content)
	}
	return tree
}

// A ShopImage is a release that is built for a registry.
type ShopImage struct {
	registry   *Registry
	nameAndTag string
	content    Image
}

// Build makes the image that the example's Containerfile describes. The registry does not have it until [ShopImage.Publish].
func (r ShopRelease) Build(registry *Registry) ShopImage {
	files := map[string]string{}
	for path, content := range r.Files {
		files["/opt/shop/"+path] = content
	}
	return ShopImage{registry: registry, nameAndTag: "shop:" + r.Version, content: Image{Files: files}}
}

// Publish pushes the image to its registry.
func (i ShopImage) Publish() { i.registry.Push(i.nameAndTag, i.content) }

var imageLine = regexp.MustCompile(`(?m)^Image=.*$`)

// Pin returns a Quadlet file's text with the image in its Image= line, if it has one.
func (i ShopImage) Pin(file string) string {
	return imageLine.ReplaceAllString(file, "Image="+i.registry.Address+"/"+i.nameAndTag)
}
