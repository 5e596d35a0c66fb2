// Package hook posts a cluster's bad news as JSON, which a Slack-style hook can show and any other can verify.
package hook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"steward/internal/notify/post"
	"steward/internal/record"
)

// SignatureHeader has "sha256=" and the body's HMAC in hex.
const SignatureHeader = "X-Steward-Signature"

// Client posts to one hook.
type Client struct {
	// URL may be a secret. Secret signs the posts, if it is given.
	URL, Secret post.Setting
	HTTP        post.Client
}

// ParseURL checks a hook's address. An error does not quote it.
func ParseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" || strings.ContainsFunc(address, unicode.IsSpace) {
		return nil, errors.New("give one URL alone, as in https://HOST/PATH")
	}
	return u, nil
}

// Mark tells this hook from most others. Its 16 bits are too few to confirm a guess at the URL.
func (c Client) Mark() string {
	address, _ := c.URL.Read() // Send reports it.
	sum := sha256.Sum256([]byte(address))
	return fmt.Sprintf("%x", sum[:2])
}

// Send posts a message.
func (c Client) Send(ctx context.Context, m Message) *post.Failure {
	address, failure := c.URL.Read()
	if failure != nil {
		return failure
	}
	u, err := ParseURL(address)
	if err != nil {
		return c.URL.Unusable(err)
	}
	secret, failure := c.Secret.Read()
	if failure != nil {
		return failure
	}
	body, _ := json.Marshal(m) // It holds nothing that JSON cannot.
	header := http.Header{}
	if secret != "" {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write(body)
		header.Set(SignatureHeader, fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	}
	answer, failure := c.HTTP.Send(ctx, post.Request{Method: http.MethodPost, URL: u, Header: header, Body: body})
	if failure != nil || answer.OK() {
		return failure
	}
	if passing := answer.Passing(); passing != nil {
		return passing
	}
	return answer.Refusal(record.Reason{Code: record.HookRefuses})
}
