package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"
)

var client = &http.Client{Timeout: 5 * time.Second}

// call makes a request of the database. steward keeps its address in a file, which is read each time.
func call(method, path, body string) ([]byte, error) {
	address, err := os.ReadFile(os.Getenv("DATABASE_FILE"))
	if err != nil {
		return nil, err
	}
	address = bytes.TrimSpace(address)
	if len(address) == 0 {
		return nil, errors.New("the database is down")
	}
	request, err := http.NewRequest(method, "http://"+string(address)+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the database says: %s", bytes.TrimSpace(answer))
	}
	return answer, err
}

func createTable(table string) error {
	_, err := call(http.MethodPut, "/tables/"+table, "")
	return err
}

// insert adds rows to a table, all at once. A row is one word.
func insert(table string, rows ...string) error {
	_, err := call(http.MethodPost, "/tables/"+table, strings.Join(rows, "\n")+"\n")
	return err
}

func rowsOf(table string) ([]string, error) {
	rows, err := call(http.MethodGet, "/tables/"+table, "")
	return strings.Fields(string(rows)), err
}
