package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/metadata"
)

// loginPause is the least time between logins that etcd has not asked for. Each costs it a bcrypt hash.
const loginPause = 5 * time.Second

// login keeps one token for all of a store's calls, on whichever endpoint, until etcd refuses it.
//
// etcd's client would do that too, but it logs in again for every stream, and each renewal of a lease is one.
type login struct {
	user         string
	readPassword func() (string, error)
	// turn lets one caller log in at a time, and guards password. Unlike a mutex, it keeps to the others' deadlines.
	turn     *semaphore.Weighted
	password string

	mu sync.Mutex
	// last is nil until etcd has answered a login, and again once its token is of no use.
	last *loginAnswer
}

// loginAnswer has a token or a refusal. It has neither while etcd's authentication is off.
type loginAnswer struct {
	token   string
	refusal error
	at      time.Time
}

func newLogin(etcd External) *login {
	return &login{user: etcd.User, password: etcd.Password, readPassword: etcd.ReadPassword, turn: semaphore.NewWeighted(1)}
}

// do runs f with the token in its context, and once more with a new token if etcd refuses that one.
// A nil login sends no token.
func (l *login) do(ctx context.Context, client *clientv3.Client, f func(context.Context) error) error {
	if l == nil {
		return f(ctx)
	}
	var err error
	for range 2 {
		var answer *loginAnswer
		if answer, err = l.answer(ctx, client); err != nil {
			return err
		}
		if err = f(answer.addTo(ctx)); !refusesToken(err) {
			return err
		}
		l.forget(func(last *loginAnswer) bool { return last == answer })
	}
	return err
}

// answer logs in, unless the last answer still stands.
func (l *login) answer(ctx context.Context, client *clientv3.Client) (*loginAnswer, error) {
	if err := l.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.turn.Release(1)
	l.forget(func(last *loginAnswer) bool { return last.refusal != nil && last.isOld() })
	l.mu.Lock()
	last := l.last
	l.mu.Unlock()
	if last != nil {
		return last, last.refusal
	}

	response, err := l.authenticate(ctx, client)
	last = &loginAnswer{at: time.Now()}
	switch {
	case err == nil:
		last.token = response.Token
	case errors.Is(err, rpctypes.ErrAuthFailed):
		last.refusal = err
	case !errors.Is(err, rpctypes.ErrAuthNotEnabled):
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last = last
	return last, last.refusal
}

// authenticate keeps to its password until etcd refuses that, so that hosts can be given the next one
// before etcd is. The caller has the turn.
func (l *login) authenticate(ctx context.Context, client *clientv3.Client) (*clientv3.AuthenticateResponse, error) {
	response, err := client.Authenticate(ctx, l.user, l.password)
	if !errors.Is(err, rpctypes.ErrAuthFailed) {
		return response, err
	}
	replacement, readErr := l.readPassword()
	if readErr != nil || replacement == l.password {
		return nil, err
	}
	l.password = replacement
	return client.Authenticate(ctx, l.user, l.password)
}

// doubt has the next call log in again, unless the last login was just now. An etcd that was restored
// from a snapshot does not refuse a token from its future: it lets the call hang.
func (l *login) doubt() {
	if l != nil {
		l.forget((*loginAnswer).isOld)
	}
}

func (l *login) forget(isUseless func(*loginAnswer) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last != nil && isUseless(l.last) {
		l.last = nil
	}
}

func (a *loginAnswer) isOld() bool { return time.Since(a.at) >= loginPause }

func (a *loginAnswer) addTo(ctx context.Context) context.Context {
	if a.token == "" {
		return ctx
	}
	return metadata.AppendToOutgoingContext(ctx, rpctypes.TokenFieldNameGRPC, a.token)
}

// refusesToken reports whether a token has run out, is older than a change of permissions, or is missing.
func refusesToken(err error) bool {
	err = rpctypes.Error(err)
	return errors.Is(err, rpctypes.ErrInvalidAuthToken) || errors.Is(err, rpctypes.ErrAuthOldRevision) || errors.Is(err, rpctypes.ErrUserEmpty)
}
