// Shop is the example's application: it takes orders, and writes a receipt for each.
// It runs in the folder of its release, and each unit runs one of its commands.
package main

import (
	"context"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

var commands = map[string]func(context.Context) error{
	"db":      serveDatabase,
	"migrate": migrate,
	"web":     serveWeb,
	"worker":  work,
	"backup":  backUp,
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 || commands[os.Args[1]] == nil {
		log.Fatal("usage: shop db|migrate|web|worker|backup")
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	err := commands[os.Args[1]](ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// serve listens on the port that steward has chosen. When ctx ends, it finishes the requests that it has.
func serve(ctx context.Context, handler http.Handler) error {
	server := &http.Server{Addr: ":" + os.Getenv("STEWARD_PORT"), Handler: handler, ReadTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.Background())
	}
}
