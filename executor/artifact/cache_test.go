package artifact

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"steward/internal/record"
	"steward/internal/wake"
	"steward/manifest"
)

// newCache returns a cache that hardly waits. A token's ciphertext is its plaintext.
func newCache(t *testing.T) *Cache {
	decrypt := func(s manifest.Secret) (string, error) { return string(s.Ciphertext), nil }
	c := NewCache(filepath.Join(t.TempDir(), "artifacts"), slog.New(slog.DiscardHandler), decrypt, wake.NewSignal())
	quick := backoff{time.Millisecond, 5 * time.Millisecond}
	c.pacing, c.measure = pacing{retry: quick, refetch: quick, linger: 5 * time.Millisecond}, roomy
	return c
}

func run(t *testing.T, c *Cache) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { c.Run(ctx) })
	t.Cleanup(func() {
		cancel()
		running.Wait()
	})
}

func serve(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func echoPath(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path) }

func artifactOf(address, content string) manifest.Artifact {
	return manifest.Artifact{URL: address, Path: "/opt/app", SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out until " + what)
		}
	}
}

func awaitState(t *testing.T, c *Cache, a manifest.Artifact, code record.Code, text string) {
	t.Helper()
	await(t, fmt.Sprintf("the state is %q with %q", code, text), func() bool {
		state := c.State(a)
		return state.Code == code && strings.Contains(state.Value+state.Detail, text)
	})
}

func TestASetbackThatPassesIsNoFailure(t *testing.T) {
	c := newCache(t)
	var requests atomic.Int32
	var a manifest.Artifact
	a = artifactOf(serve(t, func(w http.ResponseWriter, r *http.Request) {
		if state := c.State(a); state.Code != record.Downloading {
			t.Errorf("the state is %v", state)
		}
		switch requests.Add(1) {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 2:
			w.Header().Set("Content-Length", "100") // The connection closes early.
		default:
			echoPath(w, r)
		}
	})+"/app", "/app")
	run(t, c)
	c.Want(Wants{Fetch: []manifest.Artifact{a, a}})
	awaitState(t, c, a, "", "")
	want := a.Key() + " -rwxr-xr-x /app"
	await(t, "only the entry is left", func() bool { return len(must(os.ReadDir(c.dir))) == 1 })
	if got := list(c.dir); got != want || requests.Load() != 3 {
		t.Errorf("after %d requests, the cache has:\n%s", requests.Load(), got)
	}
}

func TestAFailureNamesItsCauseAndMendsByItself(t *testing.T) {
	c := newCache(t)
	var content atomic.Pointer[string]
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if content.Load() == nil {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		_, _ = io.WriteString(w, *content.Load())
	})
	a := artifactOf(address+"/app?signature=hunter2", "right")
	run(t, c)
	c.Want(Wants{Fetch: []manifest.Artifact{a}})
	awaitState(t, c, a, record.CannotGetArtifact, address+"/app: the server answered 404 Not Found")
	content.Store(new("altered"))
	awaitState(t, c, a, record.CannotGetArtifact, "its SHA-256 is "+artifactOf("", "altered").SHA256)
	content.Store(new("right"))
	awaitState(t, c, a, "", "")
}

func TestProgressIsTold(t *testing.T) {
	c := newCache(t)
	a := artifactOf(serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "4096")
		_, _ = w.Write(make([]byte, 1024))
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}), "")
	run(t, c)
	c.Want(Wants{Fetch: []manifest.Artifact{a}})
	awaitState(t, c, a, record.Downloading, "25% of 4.0 KiB")
	c.Want(Wants{})
	await(t, "the download that is no longer wanted is gone", func() bool { return len(must(os.ReadDir(c.dir))) == 0 })
}

func TestTheTokenFollowsNoRedirectToAnotherOrigin(t *testing.T) {
	var elsewhere http.Header
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		elsewhere = r.Header
		echoPath(w, r)
	})
	first := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		switch {
		case r.Header.Get("Authorization") != "Bearer hunter2" && user+" "+password != "ci hunter2":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/app":
			http.Redirect(w, r, "/moved", http.StatusFound)
		default:
			http.Redirect(w, r, other, http.StatusFound)
		}
	})
	a := artifactOf(first+"/app", "/")
	for _, token := range []string{"hunter2\n", "ci:hunter2"} {
		sum, err := Digest(t.Context(), a, token)
		if sum != a.SHA256 || err != nil || elsewhere.Get("Authorization")+elsewhere.Get("Referer") != "" {
			t.Errorf("got %q and %v, and the other server saw %v", sum, err, elsewhere)
		}
	}
}

func TestAnEmptyDownloadIsNotPinned(t *testing.T) {
	a := artifactOf(serve(t, func(http.ResponseWriter, *http.Request) {}), "")
	if _, err := Digest(t.Context(), a, ""); err == nil || !strings.Contains(err.Error(), "an empty file") {
		t.Errorf("got %v", err)
	}
}

func TestAnArchiveIsNotPinnedAsAProgram(t *testing.T) {
	a := artifactOf(serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(sampleZip()) }), string(sampleZip()))
	if _, err := Digest(t.Context(), a, ""); err == nil || !strings.Contains(err.Error(), "write /opt/app/ as the destination") {
		t.Errorf("got %v", err)
	}
	a.Path = "/opt/app.jar"
	if sum, err := Digest(t.Context(), a, ""); sum != a.SHA256 || err != nil {
		t.Errorf("as a file of its own kind, got %q and %v", sum, err)
	}
}

func TestOnlyWhatIsKnownToBeNeedlessIsFreed(t *testing.T) {
	c := newCache(t)
	address := serve(t, echoPath)
	kept, needless, next := artifactOf(address+"/1", "/1"), artifactOf(address+"/2", "/2"), artifactOf(address+"/3", "/3")
	leftover := filepath.Join(c.dir, partialPrefix+"123")
	must(0, os.MkdirAll(leftover, 0o700))
	run(t, c)
	c.Want(Wants{Fetch: []manifest.Artifact{kept, needless}})
	await(t, "both are there", func() bool { return c.has(kept) && c.has(needless) })
	c.Want(Wants{Fetch: []manifest.Artifact{next}})
	awaitState(t, c, next, "", "")
	if !c.has(kept) || !c.has(needless) {
		t.Fatal("something was freed before all needs were known")
	}
	c.Want(Wants{Fetch: []manifest.Artifact{next}, Keep: []manifest.Artifact{kept}, Complete: true})
	await(t, "two entries are left", func() bool { return len(must(os.ReadDir(c.dir))) == 2 })
	if !c.has(kept) || !c.has(next) {
		t.Fatalf("the cache has:\n%s", list(c.dir))
	}
}

func TestAFullDiskRefusesADownloadUntilSomethingIsFreed(t *testing.T) {
	c := newCache(t)
	address := serve(t, echoPath)
	old, next := artifactOf(address+"/1", "/1"), artifactOf(address+"/2", "/2")
	c.pacing.linger = time.Hour
	c.measure = func(dir string) (space, error) {
		if c.has(old) {
			return space{free: 5 << 20, total: 100 << 20}, nil
		}
		return roomy(dir)
	}
	run(t, c)
	c.Want(Wants{Fetch: []manifest.Artifact{old}})
	awaitState(t, c, old, "", "")
	c.Want(Wants{Fetch: []manifest.Artifact{next}, Keep: []manifest.Artifact{old}, Complete: true})
	awaitState(t, c, next, record.CannotGetArtifact, "the disk is too full: it would leave less than 5.0 MiB free")
	c.Want(Wants{Fetch: []manifest.Artifact{next}, Complete: true})
	awaitState(t, c, next, "", "")
}
