package standin

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"
)

// HookPath is where a [Hook] takes posts. Its end is a secret, as a chat's is.
const HookPath = "/services/T01/B02/x7Kq9Lm2Np4Rs6Tu8Vw0Yz1A"

// Post is one that a hook has taken.
type Post struct {
	Text, Cluster string
	Events        []struct{ Kind, Unit, Machine, Commit, Reason string }
	Counts        map[string]int
	// Body is all of it.
	Body string `json:"-"`
}

// Hook takes posts as Slack does: JSON with a text, and one a second.
type Hook struct {
	// Secret, if set, must have signed each.
	Secret string

	mu    sync.Mutex
	taken []Post
	last  time.Time
}

// Taken lists the posts so far.
func (h *Hook) Taken() []Post {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.taken)
}

func (h *Hook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	body, _ := io.ReadAll(r.Body) // A part of it is no JSON.
	mac := hmac.New(sha256.New, []byte(h.Secret))
	mac.Write(body)
	p := Post{Body: string(body)}
	switch {
	case r.URL.Path != HookPath:
		http.Error(w, "no_service "+r.URL.Path, http.StatusNotFound)
	case h.Secret != "" && r.Header.Get("X-Steward-Signature") != "sha256="+hex.EncodeToString(mac.Sum(nil)):
		http.Error(w, "invalid_token", http.StatusForbidden)
	case r.Method != http.MethodPost || json.Unmarshal(body, &p) != nil || p.Text == "":
		http.Error(w, "invalid_payload", http.StatusBadRequest)
	case time.Since(h.last) < time.Second:
		w.Header().Set("Retry-After", "1")
		http.Error(w, "rate_limited", http.StatusTooManyRequests)
	default:
		h.taken, h.last = append(h.taken, p), time.Now()
		_, _ = io.WriteString(w, "ok")
	}
}
