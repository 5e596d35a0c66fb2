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

// Run calls fetch after deliveries, until ctx ends.
func (h *Webhook) Run(ctx context.Context, fetch func(context.Context) (int64, error), log *slog.Logger) {
	for h.pushed.Wait(ctx) {
		if _, err := fetch(ctx); err != nil && ctx.Err() == nil {
			log.Warn("cannot pass a webhook on to the leader; it will poll", "error", err)
		}
		wake.Pause(ctx, hookSpacing)
	}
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

// verify takes GitHub's and Gitea's HMAC of the body, or GitLab's token.
func (h *Webhook) verify(r *http.Request) error {
	if len(h.secret) == 0 {
		return refuse(http.StatusForbidden, "the webhook is off; give stewardd --webhook-secret-file")
	}
	// Hashing first hides the secret's length from the comparison's timing.
	given, expected := sha256.Sum256([]byte(r.Header.Get("X-Gitlab-Token"))), sha256.Sum256(h.secret)
	if hmac.Equal(given[:], expected[:]) {
		return nil
	}
	signature, _ := hex.DecodeString(cmp.Or(strings.TrimPrefix(r.Header.Get("X-Hub-Signature-256"), "sha256="), r.Header.Get("X-Gitea-Signature")))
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
