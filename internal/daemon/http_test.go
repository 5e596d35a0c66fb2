package daemon

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"steward/internal/config"
)

var hasty = patience{header: 200 * time.Millisecond, request: 200 * time.Millisecond, idle: time.Minute, answer: 200 * time.Millisecond}

// eachListener runs a test against --listen and against the socket. dial sends a request on a new connection.
func eachListener(t *testing.T, p patience, test func(t *testing.T, start func(http.HandlerFunc) (dial func(request string) net.Conn))) {
	for name, serve := range map[string]func(context.Context, net.Listener, http.Handler) error{"port": p.servePort, "socket": p.serveAPI} {
		t.Run(name, func(t *testing.T) {
			listener, err := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
			if name == "port" {
				_ = listener.Close()
				listener, err = listenPublic(&config.Config{Listen: "127.0.0.1:0"})
			}
			if err != nil {
				t.Fatal(err)
			}
			var serving sync.WaitGroup
			t.Cleanup(serving.Wait)
			test(t, func(handler http.HandlerFunc) func(string) net.Conn {
				serving.Go(func() { _ = serve(t.Context(), listener, handler) })
				return func(request string) net.Conn {
					conn, err := net.Dial(listener.Addr().Network(), listener.Addr().String())
					if err != nil {
						t.Fatal(err)
					}
					t.Cleanup(func() { _ = conn.Close() })
					_, _ = fmt.Fprint(conn, request)
					return conn
				}
			})
		})
	}
}

const get = "GET / HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n"

func TestClientsThatStallAreDropped(t *testing.T) {
	eachListener(t, hasty, func(_ *testing.T, start func(http.HandlerFunc) func(string) net.Conn) {
		gaveUp := make(chan struct{}, 2)
		dial := start(func(w http.ResponseWriter, r *http.Request) {
			_, err := io.Copy(io.Discard, r.Body)
			for err == nil {
				_, err = w.Write(make([]byte, 64<<10))
			}
			gaveUp <- struct{}{}
		})
		dial("POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 10\r\n\r\nhalf")
		dial(get)
		<-gaveUp
		<-gaveUp
		_, _ = io.ReadAll(dial("GET / HT")) // It returns once the server has closed the connection.
	})
}

func TestClientsBeyondTheLimitWait(t *testing.T) {
	eachListener(t, defaultPatience, func(t *testing.T, start func(http.HandlerFunc) func(string) net.Conn) {
		var inside atomic.Int32
		entered, leave := make(chan int32), make(chan struct{})
		dial := start(func(http.ResponseWriter, *http.Request) {
			entered <- inside.Add(1)
			<-leave
			inside.Add(-1)
		})
		const more = 20
		for range maxClients() + more {
			dial(get)
		}
		for range maxClients() {
			<-entered
		}
		for range more {
			leave <- struct{}{}
			if count := <-entered; int(count) > maxClients() {
				t.Errorf("%d clients are served at once", count)
			}
		}
		close(leave)
	})
}

func TestAStreamOnTheSocketOutlastsEveryTimeout(t *testing.T) {
	listener, err := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	p := patience{header: time.Second, request: time.Second, answer: time.Second}
	serving.Go(func() {
		_ = p.serveAPI(t.Context(), listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			select {
			case <-r.Context().Done():
			case <-time.After(2 * p.request):
				_, _ = fmt.Fprint(w, "live")
			}
		}))
	})
	conn, err := net.Dial("unix", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, _ = fmt.Fprint(conn, get)
	if answer, _ := io.ReadAll(conn); !strings.HasSuffix(string(answer), "live") {
		t.Fatalf("the answer is %q", answer)
	}
}
