package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
)

// migrate applies those of the release's migrations that the database has not had.
func migrate(context.Context) error {
	if _, err := rowsOf("migrations"); err != nil {
		if err := createTable("migrations"); err != nil {
			return err
		}
	}
	pending, err := pendingMigrations()
	if err != nil {
		return err
	}
	for _, name := range pending {
		if err := apply(name); err != nil {
			return fmt.Errorf("migration %s: %w", name, err)
		}
		log.Printf("applied migration %s", name)
	}
	return nil
}

// pendingMigrations lists the files in the folder migrations that have yet to be applied, in order.
func pendingMigrations() ([]string, error) {
	applied, err := rowsOf("migrations")
	if err != nil {
		return nil, err
	}
	files, err := os.ReadDir("migrations")
	var pending []string
	for _, file := range files {
		if !slices.Contains(applied, file.Name()) {
			pending = append(pending, file.Name())
		}
	}
	return pending, err
}

// apply runs a migration, which is the one statement "create table NAME", and records it.
func apply(name string) error {
	statement, err := os.ReadFile("migrations/" + name)
	if err != nil {
		return err
	}
	table, ok := strings.CutPrefix(strings.TrimSpace(string(statement)), "create table ")
	if !ok {
		return fmt.Errorf("%q is not of the form \"create table NAME\"", statement)
	}
	if err := createTable(table); err != nil {
		return err
	}
	return insert("migrations", name)
}

// requireSchema refuses to run a release on a database that has not been migrated for it.
func requireSchema() error {
	pending, err := pendingMigrations()
	if len(pending) > 0 {
		return fmt.Errorf("the database lacks the migrations %v", pending)
	}
	return err
}
