package artifact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"

	"steward/internal/record"
	"steward/internal/wake"
	"steward/manifest"
)

// backoff is a wait that doubles each time, up to a limit.
type backoff struct{ next, limit time.Duration }

func (b *backoff) take() time.Duration {
	wait := b.next
	b.next = min(2*wait, b.limit)
	return wait
}

// pacing has the times that a cache goes by.
type pacing struct {
	// retry follows a failure, and refetch one that has cost a whole download.
	retry, refetch backoff
	// progress is how often a download says how far it has got. Each time is a write to the store.
	progress time.Duration
	// linger is how long an entry stays once it is not wanted, in case its unit comes back.
	linger time.Duration
}

var defaultPacing = pacing{
	retry: backoff{time.Second, 15 * time.Second}, refetch: backoff{15 * time.Second, 15 * time.Minute},
	progress: 2 * time.Second, linger: 10 * time.Minute,
}

// patience is how many attempts must fail, in a way that may pass, for the download to count as failed.
const patience = 4

// contentError is a fault of what the server has sent. It takes another whole download to learn whether it is mended.
type contentError struct{ error }

func (e contentError) Unwrap() error { return e.error }

// tokenError says why the token cannot be decrypted.
type tokenError struct{ error }

// mayPass reports whether a failure is of a kind that often ends within seconds.
func mayPass(err error) bool {
	if status, is := errors.AsType[statusError](err); is {
		return status.mayPass()
	}
	return errors.Is(err, errNoRoom) || !errors.As(err, new(contentError)) && !errors.As(err, new(tokenError))
}

// fetch is the getting of one artifact. It goes on until that is in the cache, or is no longer wanted.
type fetch struct {
	cache    *Cache
	artifact manifest.Artifact
	cancel   context.CancelFunc
	// state is Downloading, or CannotGetArtifact. The latter stands until an attempt succeeds.
	state *wake.Latest[record.Reason]
}

func (f *fetch) run(ctx context.Context) {
	c, address := f.cache, Shown(f.artifact)
	retry, refetch := c.pacing.retry, c.pacing.refetch
	for attempts := 1; ; attempts++ {
		err := f.attempt(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			c.log.Info("fetched artifact", "url", address)
			return
		case errors.Is(err, errNoRoom):
			c.askForRoom()
		}
		wait := &retry
		if attempts < patience && mayPass(err) {
			f.tell("trying again", f.detail(err))
		} else {
			f.fail(err)
			if errors.As(err, new(contentError)) {
				wait = &refetch
			}
		}
		if !wake.Pause(ctx, wait.take()) {
			return
		}
	}
}

// tell says how far the download has got, unless it has been said to fail.
func (f *fetch) tell(progress, detail string) {
	if f.state.Get().Code == record.Downloading {
		f.state.Set(record.Reason{Code: record.Downloading, Value: progress, Detail: detail})
	}
}

// fail says why the download has failed, if that is news.
func (f *fetch) fail(err error) {
	reason := record.Reason{Code: record.CannotGetArtifact, Detail: f.detail(withoutOwnAddress(err))}
	if !reason.Equal(f.state.Get()) {
		f.cache.log.Warn("cannot get artifact; trying on", "url", Shown(f.artifact), "error", err)
		f.state.Set(reason)
	}
}

// detail words a failure for a reason, which names an image by itself but not a URL.
func (f *fetch) detail(err error) string {
	if f.artifact.Image != nil {
		return err.Error()
	}
	return Shown(f.artifact) + ": " + err.Error()
}

// token returns the plaintext of the artifact's token, or "" if it has none.
func (f *fetch) token() (string, error) {
	if f.artifact.Token == nil {
		return "", nil
	}
	token, err := f.cache.decrypt(*f.artifact.Token)
	if err != nil {
		return "", tokenError{err}
	}
	return token, nil
}

// attempt makes the artifact's entry, and leaves nothing else behind.
func (f *fetch) attempt(ctx context.Context) error {
	c := f.cache
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	if f.artifact.Image != nil {
		return f.pull(ctx)
	}
	work, err := os.MkdirTemp(c.dir, partialPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	download, err := os.Create(filepath.Join(work, "download"))
	if err != nil {
		return err
	}
	defer download.Close()

	disk := &diskGuard{dir: c.dir, measure: c.measure}
	size, err := f.download(ctx, download, disk)
	if err != nil {
		return err
	}
	result := download.Name()
	if f.artifact.Archive {
		result = filepath.Join(work, "unpacked")
		if err := f.unpack(ctx, download, size, result, disk); err != nil {
			return contentError{fmt.Errorf("cannot unpack it: %w", err)}
		}
	}
	if err := cmp.Or(os.Chmod(result, 0o755), flush(work)); err != nil {
		return err
	}
	if err := os.Rename(result, Source(c.dir, f.artifact)); err != nil {
		return err
	}
	return flush(c.dir)
}

// download writes the artifact to a file and verifies it.
func (f *fetch) download(ctx context.Context, to io.Writer, disk *diskGuard) (size int64, err error) {
	token, err := f.token()
	if err != nil {
		return 0, err
	}
	s, err := open(ctx, f.artifact.URL, token)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	if err := disk.check(max(s.size, 0)); err != nil {
		return 0, err
	}
	told := time.Now()
	meter := writerFunc(func(p []byte) (int, error) {
		if time.Since(told) >= f.cache.pacing.progress {
			told = time.Now()
			f.tell(progressOf(s), "")
		}
		return len(p), nil
	})
	sum, err := copyHashed(io.MultiWriter(disk.guard(ctx, to), meter), s)
	switch {
	case errors.Is(err, errNoRoom):
		return 0, contentError{err}
	case err == nil && sum != f.artifact.SHA256:
		return 0, contentError{fmt.Errorf("its SHA-256 is %s, not %s; if it is the right file, remove sha256= and run `stewardd pin`", sum, f.artifact.SHA256)}
	}
	return s.received, err
}

func progressOf(s *stream) string {
	if s.size <= 0 {
		return Size(s.received) + " so far"
	}
	return fmt.Sprintf("%d%% of %s", 100*s.received/s.size, Size(s.size))
}

func (f *fetch) unpack(ctx context.Context, archive io.ReaderAt, size int64, into string, disk *diskGuard) error {
	f.tell("unpacking", "")
	if err := os.Mkdir(into, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(into)
	if err != nil {
		return err
	}
	defer root.Close()
	u := unpacker{ctx: ctx, root: root, disk: disk, limits: defaultLimits}
	return u.unpack(archive, size)
}

// withoutOwnAddress leaves out of a network's error the local port, which differs with each attempt.
func withoutOwnAddress(err error) error {
	if failure, is := errors.AsType[*net.OpError](err); is && failure.Source != nil {
		return failure.Err
	}
	return err
}
