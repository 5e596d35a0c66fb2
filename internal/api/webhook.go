package api

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"steward/internal/cluster"
	"steward/internal/record"
	"steward/internal/wake"
)

const (
	// maxDelivery is the most that GitHub sends.
	maxDelivery     = 25 << 20
	deliveryTimeout = 30 * time.Second
	// hookSpacing bounds how often deliveries, replayed ones included, can cause a fetch.
	hookSpacing = 250 * time.Millisecond
)

// Webhook turns a forge's notice of a push into a fetch. It reads nothing from the notice, so
// even the holder of the secret can cause no more than that.
type Webhook struct {
	secret []byte
	pushed wake.Signal
}

// NewWebhook returns a webhook that takes deliveries which prove the secret.
func NewWebhook(secret string) *Webhook { return &Webhook{[]byte(secret), wake.NewSignal()} }

// Run asks the leader to fetch after deliveries, until ctx ends.
func (h *Webhook) Run(ctx context.Context, store Store, log *slog.Logger) {
	for h.pushed.Wait(ctx) {
		if err := passOn(ctx, store); err != nil && ctx.Err() == nil {
			log.Warn("cannot pass a webhook on to the leader; it will poll", "error", err)
		}
		wake.Pause(ctx, hookSpacing)
	}
}

// passOn waits for as long as the leader's fetches fail. A request ends the leader's pause between them,
// so the pushes to a busy repository would otherwise get it banned for an expired token.
func passOn(ctx context.Context, store Store) error {
	err := store.Await(ctx, cluster.HeadOnly, func(state *record.State) (bool, error) {
		return state.Head.FetchError.IsZero(), nil
	})
	if err != nil {
		return err
	}
	_, err = store.RequestSync(ctx)
	return err
}

func (h *Webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(deliveryTimeout)) // Only a test's recorder lacks one.
	if err := h.verify(r); err != nil {
		fail(w, err)
		return
	}
	h.pushed.Notify()
	send(w, http.StatusAccepted, Done{"the leader will fetch"})
}

// verify takes the HMAC of the body from GitHub, Gitea or Bitbucket, or GitLab's token.
func (h *Webhook) verify(r *http.Request) error {
	if len(h.secret) == 0 {
		return refuse(http.StatusForbidden, "the webhook is off; give stewardd --webhook-secret-file")
	}
	// Hashing first hides the secret's length from the comparison's timing.
	given, expected := sha256.Sum256([]byte(r.Header.Get("X-Gitlab-Token"))), sha256.Sum256(h.secret)
	if hmac.Equal(given[:], expected[:]) {
		return nil
	}
	// The last header is Bitbucket's. GitHub sends it too, but with SHA-1, which is not accepted.
	header := cmp.Or(r.Header.Get("X-Hub-Signature-256"), r.Header.Get("X-Gitea-Signature"), r.Header.Get("X-Hub-Signature"))
	signature, _ := hex.DecodeString(strings.TrimPrefix(header, "sha256="))
	if len(signature) == sha256.Size {
		mac := hmac.New(sha256.New, h.secret)
		_, err := io.Copy(mac, http.MaxBytesReader(nil, r.Body, maxDelivery))
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return refuse(http.StatusRequestEntityTooLarge, "the body is larger than %d bytes", maxDelivery)
		}
		if err == nil && hmac.Equal(signature, mac.Sum(nil)) {
			return nil
		}
	}
	return refuse(http.StatusUnauthorized, "the delivery does not prove the webhook's secret; set the same one in the forge")
}
