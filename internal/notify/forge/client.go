// Package forge sets commit statuses on GitHub, GitLab and Gitea.
//
// A commit's status is its outcome in the history, and so that of a wait for it. [Due] decides which status is next,
// and a [Client] sets it.
package forge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"steward/internal/notify/post"
	"steward/internal/record"
	"steward/internal/retryafter"
)

// rights has what a token needs on each kind of forge.
var rights = map[Kind]string{
	GitHub: `write access to "Commit statuses", or the scope repo:status`,
	GitLab: "the scope api, and a role that may merge into the branch",
	Gitea:  "the scope write:repository, and a user who may write to the repository",
}

// Client sets the statuses of one repository.
type Client struct {
	Address Address
	// Branch is empty if the cluster follows the remote's HEAD.
	Branch string
	Token  post.Setting
	HTTP   post.Client
}

// Spacing is the least time between two statuses. GitHub allows 80 a minute.
func (c Client) Spacing() time.Duration {
	if c.Address.Kind == GitHub {
		return time.Second
	}
	return 100 * time.Millisecond
}

// Set sets a status, and returns the pipeline that GitLab has it in. It passes over a commit that the forge will not
// take a status for, as after a force-push, unless that is the branch's tip.
func (c Client) Set(ctx context.Context, s Status) (pipeline int64, failure *post.Failure) {
	answer, failure := c.send(ctx, http.MethodPost, "/statuses/"+s.Commit, c.bodyOf(s))
	switch {
	case failure != nil:
		return 0, failure
	case answer.OK():
		return created(answer)
	case c.Address.Kind == GitLab && says(answer, "Cannot transition"):
		return s.Pipeline, nil // It is pending or running already.
	case s.Pipeline != 0 && answer.Status == http.StatusNotFound && says(answer, "Pipeline"):
		s.Pipeline = 0 // Somebody has deleted it.
		return c.Set(ctx, s)
	}
	failure = c.failureOf(ctx, answer, s.Commit)
	if isAboutCommit := failure.Reason.Commit != ""; isAboutCommit && !s.OfTip {
		return 0, nil
	}
	return 0, failure
}

func (c Client) send(ctx context.Context, method, path string, body []byte) (post.Answer, *post.Failure) {
	token, failure := c.Token.Read()
	if failure != nil {
		return post.Answer{}, failure
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return post.Answer{}, c.Token.Unusable(errors.New("it has spaces, several lines or other characters that no token has; give the token alone, in UTF-8"))
	}
	address, _ := url.Parse(c.Address.String() + path) // Locate has checked it.
	header := http.Header{"Authorization": {"Bearer " + token}, "Accept": {"application/json"}}
	return c.HTTP.Send(ctx, post.Request{Method: method, URL: address, Header: header, Body: body})
}

// created reads the answer to a status that was set. A proxy's login page is a success too, but sets nothing.
func created(answer post.Answer) (pipeline int64, failure *post.Failure) {
	var status struct {
		ID       *int64 `json:"id"`
		Pipeline int64  `json:"pipeline_id"`
	}
	if json.Unmarshal(answer.Body, &status) != nil || status.ID == nil {
		return 0, answer.Refusal(record.Reason{Code: record.NoForge})
	}
	return status.Pipeline, nil
}

func says(answer post.Answer, words string) bool {
	return bytes.Contains(bytes.ToLower(answer.Body), []byte(strings.ToLower(words)))
}

// failureOf says what an answer that is no success means. The reason has the commit only if the fault is with that alone.
func (c Client) failureOf(ctx context.Context, answer post.Answer, commit string) *post.Failure {
	if limit := githubLimit(answer); limit != nil {
		return limit
	}
	if c.lacks(ctx, answer, commit) {
		// That may pass: --repo can be ahead of the forge.
		return &post.Failure{Severity: post.Outage, Reason: record.Reason{Code: record.ForgeLacksCommit, Commit: commit}}
	}
	if passing := answer.Passing(); passing != nil {
		return passing
	}
	isInvalid := answer.Status == http.StatusBadRequest || answer.Status == http.StatusUnprocessableEntity
	switch {
	case answer.Status == http.StatusUnauthorized:
		return answer.Refusal(record.Reason{Code: record.ForgeRefusesToken})
	case answer.Status == http.StatusForbidden:
		return answer.Refusal(record.Reason{Code: record.ForgeForbids, Value: rights[c.Address.Kind]})
	case !json.Valid(answer.Body):
		return answer.Refusal(record.Reason{Code: record.NoForge})
	case answer.Status == http.StatusNotFound:
		return answer.Refusal(record.Reason{Code: record.ForgeLacksRepo})
	case isInvalid:
		return answer.Refusal(record.Reason{Code: record.ForgeRefusesStatus, Commit: commit})
	}
	return answer.Refusal(record.Reason{Code: record.PostFailed})
}

// githubLimit knows the limits that GitHub tells of without Retry-After. It is nil for any other answer.
func githubLimit(answer post.Answer) *post.Failure {
	if answer.Status != http.StatusForbidden && answer.Status != http.StatusTooManyRequests || answer.Header.Get("Retry-After") != "" {
		return nil
	}
	reset, err := strconv.ParseInt(answer.Header.Get("X-RateLimit-Reset"), 10, 64)
	switch {
	case err == nil && answer.Header.Get("X-RateLimit-Remaining") == "0":
		return answer.Limited(retryafter.Until(time.Unix(reset, 0), answer.Header, time.Now()))
	case says(answer, "rate limit"):
		return answer.Limited(0)
	}
	return nil
}

// lacks reports whether an answer means that the repository does not have a commit.
func (c Client) lacks(ctx context.Context, answer post.Answer, commit string) bool {
	switch c.Address.Kind {
	case GitHub:
		return answer.Status == http.StatusUnprocessableEntity && says(answer, "No commit found")
	case GitLab:
		return answer.Status == http.StatusNotFound && says(answer, "Commit Not Found")
	}
	// Gitea answers as it does to any fault of its own, so it has to be asked.
	if answer.Status != http.StatusInternalServerError {
		return false
	}
	found, failure := c.send(ctx, http.MethodGet, "/git/commits/"+commit+"?stat=false&files=false", nil)
	return failure == nil && found.Status == http.StatusNotFound
}

// body is a status as it is sent.
type body struct {
	State       string `json:"state"`
	Context     string `json:"context"`
	Description string `json:"description"`
	// Ref and Pipeline are for GitLab, which makes the status a job of the commit's latest pipeline. Without them, that
	// could be another branch's, and one that began meanwhile would leave the pending job in the earlier one for ever.
	Ref      string `json:"ref,omitempty"`
	Pipeline int64  `json:"pipeline_id,omitempty"`
}

func (c Client) bodyOf(s Status) []byte {
	states := cmp.Or(statesOf[s.Deployment.Outcome], noVerdict)
	b := body{State: states.usual, Context: s.Context, Description: describe(s.Deployment)}
	if c.Address.Kind == GitLab {
		b.State, b.Ref, b.Pipeline = states.gitlab, c.Branch, s.Pipeline
	}
	encoded, _ := json.Marshal(b) // It holds nothing that JSON cannot.
	return encoded
}
