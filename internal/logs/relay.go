package logs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"steward/internal/cluster"
	"steward/internal/record"
	"steward/internal/token"
)

const (
	// AnswerPath is followed by an ask's ID, which is all that the machine has to show.
	AnswerPath = "/v1/logs/answers/"
	// answerWithin is how long a machine has to connect.
	answerWithin = 5 * time.Second
	// maxAnswers leaves room on the port for other clients.
	maxAnswers = 750
)

// Store is what the relay needs of etcd. [cluster.Store] documents each method.
type Store interface {
	Await(ctx context.Context, scope cluster.Scope, done func(*record.State) (bool, error)) error
	PutAsk(ctx context.Context, key record.Key, ask record.Ask, lease int64) error
	Withdraw(ctx context.Context, key record.Key) error
}

// An Inbox asks other machines for lines, and takes their answers. The zero value is ready for use.
type Inbox struct {
	mu sync.Mutex
	// open has a channel for each ask that has not ended, by ID.
	open map[string]chan delivery
}

// A delivery is a machine's answer. Its request stays open until done is closed.
type delivery struct {
	body io.Reader
	// interrupt ends a read of body.
	interrupt func()
	done      chan struct{}
}

// Ask returns the source of a machine's answer to an ask. The ask lapses with the lease.
func (in *Inbox) Ask(store Store, lease int64, machine string, ask record.Ask) Source {
	return func(ctx context.Context, into chan<- Entry) error {
		id, deliveries, err := in.expect()
		if err != nil {
			return err
		}
		defer in.forget(id)
		d, err := awaitDelivery(ctx, store, record.AskKey(machine, id), ask, lease, deliveries)
		if err != nil {
			return err
		}
		defer close(d.done)
		stopWatching := context.AfterFunc(ctx, d.interrupt)
		defer stopWatching()
		if From(d.body)(ctx, into) != nil {
			return errBrokeOff
		}
		return nil
	}
}

func awaitDelivery(ctx context.Context, store Store, key record.Key, ask record.Ask, lease int64, deliveries <-chan delivery) (delivery, error) {
	defer store.Withdraw(context.WithoutCancel(ctx), key) //nolint:errcheck // It goes with the lease, and until then is answered in vain.
	if err := store.PutAsk(ctx, key, ask, lease); err != nil {
		return delivery{}, err
	}
	select {
	case d := <-deliveries:
		return d, nil
	case <-time.After(answerWithin):
		return delivery{}, fmt.Errorf("it has not connected to %s within %s", ask.AnswerTo.Address, answerWithin)
	case <-ctx.Done():
		return delivery{}, ctx.Err()
	}
}

func (in *Inbox) expect() (id string, deliveries chan delivery, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.open) >= maxAnswers {
		return "", nil, fmt.Errorf("this server is reading %d journals already", maxAnswers)
	}
	if in.open == nil {
		in.open = map[string]chan delivery{}
	}
	id = rand.Text()
	in.open[id] = make(chan delivery)
	return id, in.open[id], nil
}

func (in *Inbox) forget(id string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	delete(in.open, id)
}

// ServeHTTP takes a machine's answer, and returns when that has been read or is no longer wanted.
func (in *Inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	in.mu.Lock()
	deliveries, isExpected := in.open[strings.TrimPrefix(r.URL.Path, AnswerPath)]
	in.mu.Unlock()
	connection := http.NewResponseController(w)
	d := delivery{body: r.Body, interrupt: func() { _ = connection.SetReadDeadline(time.Now()) }, done: make(chan struct{})}
	defer d.interrupt() // The server would otherwise wait for the rest of the body.
	if !isExpected {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	_ = connection.SetReadDeadline(time.Time{}) // A journal that is followed may be quiet for days.
	select {
	case deliveries <- d:
		<-d.done
	case <-time.After(answerWithin):
	}
	w.WriteHeader(http.StatusNoContent)
}

// AnswerAsks answers each ask that is made of a machine, until ctx ends.
func AnswerAsks(ctx context.Context, store Store, machine string, read func(record.LogQuery) Source, failed func(error)) {
	var answering sync.WaitGroup
	defer answering.Wait()
	var seen map[string]record.Ask
	_ = store.Await(ctx, cluster.Scope{record.AskKey(machine, "")}, func(state *record.State) (bool, error) { // It ends only with ctx.
		for name, ask := range state.Asks {
			if _, isAnswered := seen[name]; !isAnswered {
				answering.Go(func() {
					if err := answer(ctx, strings.TrimPrefix(name, machine+"/"), ask, read(ask.Query)); err != nil && ctx.Err() == nil {
						failed(err)
					}
				})
			}
		}
		seen = state.Asks
		return false, nil
	})
}

// answer sends a source's entries, and then its error as a problem. It fails only if it cannot connect.
func answer(ctx context.Context, id string, ask record.Ask, source Source) error {
	conn, _, err := token.Servers{Endpoints: []record.Endpoint{ask.AnswerTo}, Authorities: ask.Authorities}.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	var writing sync.WaitGroup
	defer writing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	body, bodyWriter := io.Pipe()
	defer body.Close()
	writing.Go(func() {
		bodyWriter.CloseWithError(Write(ctx, withProblem(source), bodyWriter, func() error { return nil }))
	})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://steward"+AnswerPath+id, body)
	if err != nil {
		return err
	}
	transport := http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
	if response, err := transport.RoundTrip(request); err == nil { // A reader may leave at any time, and reports an answer that breaks off.
		_ = response.Body.Close()
	}
	return nil
}

func withProblem(source Source) Source {
	return func(ctx context.Context, into chan<- Entry) error {
		err := source(ctx, into)
		if err == nil || errors.Is(err, context.Canceled) {
			return err
		}
		return Send(ctx, into, Entry{Problem: err.Error()})
	}
}
