package main

import (
	"context"
	"crypto/rand"
	"log"
	"net/http"
	"os"
	"text/template"
)

// serveWeb takes orders, and answers each with the release's confirmation.
func serveWeb(ctx context.Context) error {
	confirmation, err := template.ParseFiles("confirmation.txt")
	if err != nil {
		return err
	}
	if err := requireSchema(); err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("POST /orders", func(w http.ResponseWriter, _ *http.Request) {
		if err := insert("orders", rand.Text()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		if err := confirmation.Execute(w, struct{ Replica string }{os.Getenv("REPLICA")}); err != nil {
			log.Print(err)
		}
	})
	return serve(ctx, mux)
}
