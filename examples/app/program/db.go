package main

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
)

// A database stands in for a real one. Each table is a file, and each row a line.
type database struct {
	mu     sync.Mutex
	folder *os.Root
}

func serveDatabase(ctx context.Context) error {
	folder, err := os.OpenRoot(os.Getenv("STATE_DIRECTORY"))
	if err != nil {
		return err
	}
	db := &database{folder: folder}
	mux := http.NewServeMux()
	mux.Handle("PUT /tables/{name}", db.exclusively(db.create))
	mux.Handle("POST /tables/{name}", db.exclusively(db.insert))
	mux.Handle("GET /tables/{name}", db.exclusively(db.read))
	mux.Handle("GET /dump", db.exclusively(db.dump))
	return serve(ctx, mux)
}

// exclusively runs one operation at a time, and sends its error to the client.
func (db *database) exclusively(operation func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		db.mu.Lock()
		defer db.mu.Unlock()
		if err := operation(w, r); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}
}

func (db *database) create(_ http.ResponseWriter, r *http.Request) error {
	table, err := db.folder.OpenFile(r.PathValue("name"), os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("the table %s exists already", r.PathValue("name"))
	}
	if err != nil {
		return err
	}
	return table.Close()
}

func (db *database) insert(_ http.ResponseWriter, r *http.Request) error {
	rows, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	table, err := db.folder.OpenFile(r.PathValue("name"), os.O_WRONLY|os.O_APPEND|os.O_SYNC, 0)
	if err != nil {
		return err
	}
	_, err = table.Write(rows)
	return errors.Join(err, table.Close())
}

func (db *database) read(w http.ResponseWriter, r *http.Request) error {
	rows, err := db.folder.ReadFile(r.PathValue("name"))
	if err != nil {
		return err
	}
	_, err = w.Write(rows)
	return err
}

func (db *database) dump(w http.ResponseWriter, _ *http.Request) error {
	archive := tar.NewWriter(w)
	if err := archive.AddFS(db.folder.FS()); err != nil {
		return err
	}
	return archive.Close()
}
