package artifact

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"steward/executor/podman"
	"steward/internal/wake"
	"steward/manifest"
	"steward/manifest/quadlet"
)

// Podman keeps container images itself. An image's entry in the cache is a receipt which says that Podman has it.

// receipt is the content of an image's entry.
type receipt struct {
	Name       string   `json:"name"`
	GlobalArgs []string `json:"globalArgs,omitempty"`
	// Pulled is set if steward brought the image to the host, and so may remove it.
	Pulled bool `json:"pulled,omitempty"`
}

// pull makes an image's entry, once Podman has the image.
func (f *fetch) pull(ctx context.Context) error {
	image := *f.artifact.Image
	had, err := podman.Has(ctx, image)
	if err != nil {
		return err
	}
	if !had {
		if err := f.pullWhileThereIsRoom(ctx, image); err != nil {
			return err
		}
	}
	data, _ := json.Marshal(receipt{Name: image.Name, GlobalArgs: image.GlobalArgs, Pulled: !had}) // Texts always encode.
	return renameio.WriteFile(Source(f.cache.dir, f.artifact), data, 0o600)
}

// pullWhileThereIsRoom breaks a pull off before it takes the room that running units need.
func (f *fetch) pullWhileThereIsRoom(ctx context.Context, image quadlet.Image) error {
	auth, err := f.token()
	if err != nil {
		return err
	}
	disk := &diskGuard{dir: podman.StorageDir, measure: f.cache.measure}
	if _, err := os.Stat(disk.dir); err != nil {
		disk.dir = filepath.Dir(disk.dir)
	}
	if err := disk.check(0); err != nil {
		return err
	}
	pulling, cancel := context.WithCancel(ctx)
	full := make(chan error, 1)
	go func() {
		var err error
		for err == nil && wake.Pause(pulling, 200*time.Millisecond) {
			err = disk.check(0)
		}
		cancel()
		full <- err
	}()
	err = podman.Pull(pulling, image, auth)
	cancel()
	if lack := <-full; err != nil && lack != nil {
		return contentError{lack}
	} else if err != nil {
		return contentError{err} // Podman has tried again where that could help, and registries count requests.
	}
	return nil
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
		if a.Image == nil || !c.has(a) {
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
		var r receipt
		data, err := os.ReadFile(path)
		if err != nil || json.Unmarshal(data, &r) != nil || !r.Pulled {
			continue
		}
		if podman.Remove(ctx, quadlet.Image{Name: r.Name, GlobalArgs: r.GlobalArgs}) != nil {
			_ = os.Rename(path, filepath.Join(c.dir, key)) // If this fails too, the image stays for good.
			delete(c.unwantedSince, key)
		}
	}
}
