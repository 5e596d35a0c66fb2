package artifact

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"steward/executor/podman"
	"steward/internal/wake"
	"steward/manifest"
	"steward/manifest/quadlet"
)

// Podman keeps container images itself. An image's entry in the cache is a receipt which says that Podman has it.

// watchPullEvery is how often the disks are measured during a pull. A fast one takes tens of megabytes in that time.
const watchPullEvery = 10 * time.Millisecond

// receipt is the content of an image's entry.
type receipt struct {
	Name       string   `json:"name"`
	GlobalArgs []string `json:"globalArgs,omitempty"`
	// Pulled is set if steward brought the image to the host, and so may remove it.
	Pulled bool `json:"pulled,omitempty"`
}

// readReceipt returns the zero receipt for one that is missing or damaged.
func readReceipt(path string) (r receipt) {
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &r) != nil {
		return receipt{}
	}
	return r
}

// pull makes an image's entry, once Podman has the image. work is a folder for the layers as they are downloaded.
func (f *fetch) pull(ctx context.Context, work string) error {
	c, image := f.cache, *f.artifact.Image
	had, err := podman.Has(ctx, image)
	if err != nil {
		return err
	}
	if !had {
		if err := f.pullWhileThereIsRoom(ctx, image, work); err != nil {
			return err
		}
	}
	entry := Source(c.dir, f.artifact)
	r := receipt{Name: image.Name, GlobalArgs: image.GlobalArgs, Pulled: !had || readReceipt(entry).Pulled}
	if !reflect.DeepEqual(r, readReceipt(entry)) {
		data, _ := json.Marshal(r) // Texts always encode.
		if err := renameio.WriteFile(entry, data, 0o600); err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.unconfirmed, f.artifact.Key())
	return nil
}

// pullWhileThereIsRoom breaks a pull off before it takes the room that running units need.
func (f *fetch) pullWhileThereIsRoom(ctx context.Context, image quadlet.Image, work string) error {
	auth, err := f.token()
	if err != nil {
		return err
	}
	downloads := &diskGuard{dir: f.cache.dir, measure: f.cache.measure}
	storage := &diskGuard{dir: podman.StorageDir, measure: f.cache.measure}
	if _, err := os.Stat(storage.dir); err != nil {
		storage.dir = filepath.Dir(storage.dir)
	}
	checkRoom := func() error { return cmp.Or(storage.check(0), downloads.check(0)) }
	if err := checkRoom(); err != nil {
		return err
	}
	pulling, cancel := context.WithCancel(ctx)
	full := make(chan error, 1)
	go func() {
		var err error
		for err == nil && wake.Pause(pulling, watchPullEvery) {
			err = checkRoom()
		}
		cancel()
		full <- err
	}()
	err = podman.Pull(pulling, image, auth, work)
	cancel()
	switch lack := <-full; {
	case err == nil:
		return nil
	case lack != nil:
		// Podman clears away half a layer only when it next opens its storage.
		_, _ = podman.Has(ctx, image)
		return contentError{lack}
	}
	return contentError{err} // Podman has tried again where that could help, and registries count requests.
}

// forgetLostImages removes the entries of wanted images that Podman no longer has, as after "podman image prune".
func (c *Cache) forgetLostImages(ctx context.Context) {
	if time.Since(c.imagesSeen) < tidyEvery {
		return
	}
	c.imagesSeen = time.Now()
	c.mu.Lock()
	wanted := c.wanted
	c.mu.Unlock()
	for _, a := range wanted {
		if a.Image == nil || !c.State(a).IsZero() {
			continue
		}
		if has, err := podman.Has(ctx, *a.Image); err == nil && !has && os.Remove(Source(c.dir, a)) == nil {
			c.changed.Notify()
		}
	}
}

// removeImages removes the images that steward has pulled for some withdrawn entries. One that a container still has
// gets its entry back, to be tried again.
func (c *Cache) removeImages(ctx context.Context, withdrawn []string) {
	for _, path := range withdrawn {
		key := strings.TrimPrefix(filepath.Base(path), partialPrefix)
		if !strings.HasPrefix(key, manifest.ImageKeyPrefix) {
			continue
		}
		r := readReceipt(path)
		if r.Pulled && podman.Remove(ctx, quadlet.Image{Name: r.Name, GlobalArgs: r.GlobalArgs}) != nil {
			_ = os.Rename(path, filepath.Join(c.dir, key)) // If this fails too, the image stays for good.
			delete(c.unwantedSince, key)
		}
	}
}
