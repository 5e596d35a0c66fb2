package main

import (
	"context"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// work writes a receipt for each new order. Two workers at once would write some receipts twice.
func work(ctx context.Context) error {
	if err := requireSchema(); err != nil {
		return err
	}
	for {
		if err := writeReceipts(); err != nil {
			log.Print(err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(500 * time.Millisecond):
		}
	}
}

func writeReceipts() error {
	receipts, err := rowsOf("receipts")
	if err != nil {
		return err
	}
	orders, err := rowsOf("orders")
	if err != nil || len(orders) <= len(receipts) {
		return err
	}
	return insert("receipts", orders[len(receipts):]...)
}

// backUp saves all tables in an archive that is named after the time.
func backUp(context.Context) error {
	dump, err := call(http.MethodGet, "/dump", "")
	if err != nil {
		return err
	}
	name := time.Now().UTC().Format("20060102-150405") + ".tar"
	return os.WriteFile(filepath.Join(os.Getenv("STATE_DIRECTORY"), name), dump, 0o600)
}
