package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"steward/testenv"
)

const (
	// Both scripts take a name. They stamp the time themselves, so it does not matter when a record is read.
	recordScript = testenv.SharedDir + "/record"
	unitScript   = testenv.SharedDir + "/unit"
	recordText   = "#!/bin/bash\necho \"$1 $HOSTNAME $EPOCHREALTIME\" >" + testenv.SharedDir + "/records\n"

	patience = 5 * time.Minute
	// breath parts samples, so that none pays for the end of the one before.
	breath = 500 * time.Millisecond
)

var threeHosts = []string{"a", "b", "c"}

// A lab is one environment, and the records that its units write. They come
// through a named pipe, so waiting for them costs no processor time.
type lab struct {
	*run
	*testenv.Env
	pipe    *os.File
	records *bufio.Reader
	latest  map[string]record
}

type record struct {
	host string
	at   time.Time
}

// scope keeps cleanups back, so that an environment can end before the program does.
type scope struct {
	testenv.TB
	cleanups []func()
}

func (s *scope) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func (s *scope) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

// inLab runs an experiment in a new environment, and removes that.
func (r *run) inLab(experiment func(*lab)) {
	s := &scope{TB: r.t}
	defer s.close()
	l := &lab{run: r, Env: testenv.New(s), latest: map[string]record{}}
	l.OwnBinaries = true
	l.share("record", recordText)
	l.share("unit", recordText+"exec sleep infinity\n")
	l.pipe = l.namedPipe("records")
	defer l.pipe.Close()
	l.records = bufio.NewReader(l.pipe)
	experiment(l)
}

func (r *run) check(err error) {
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

// share gives every host a program.
func (l *lab) share(name, content string) {
	l.check(os.WriteFile(filepath.Join(l.Shared, name), []byte(content), 0o700))
	l.check(os.Chmod(filepath.Join(l.Shared, name), 0o755))
}

// namedPipe opens both ends, so that no host waits to open it or sees it end.
func (l *lab) namedPipe(name string) *os.File {
	path := filepath.Join(l.Shared, name)
	l.check(syscall.Mkfifo(path, 0o600))
	l.check(os.Chmod(path, 0o666))
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	l.check(err)
	return pipe
}

// started waits until each name has a record made after since, and returns the seconds to the last of them.
func (l *lab) started(since time.Time, names ...string) float64 {
	l.check(l.pipe.SetReadDeadline(time.Now().Add(patience)))
	var last time.Duration
	for _, name := range names {
		for !l.latest[name].at.After(since) {
			if err := l.readRecord(); err != nil {
				l.t.Fatalf("%s has not started: %v", name, err)
			}
		}
		last = max(last, l.latest[name].at.Sub(since))
	}
	return last.Seconds()
}

func (l *lab) readRecord() error {
	var name, host string
	var whole, micro int64
	line, err := l.records.ReadString('\n')
	if err == nil {
		_, err = fmt.Sscanf(line, "%s %s %d.%d", &name, &host, &whole, &micro)
	}
	if err == nil {
		l.latest[name] = record{host, time.Unix(whole, micro*1000)}
	}
	return err
}

// on returns those of the names that last started on one of the hosts. There must be some.
func (l *lab) on(names []string, hosts ...*testenv.Host) []string {
	found := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !slices.ContainsFunc(hosts, func(h *testenv.Host) bool { return h.Name == l.latest[name].host })
	})
	if len(found) == 0 {
		l.t.Fatalf("none of %s and the rest runs on %s", names[0], hosts[0].Name)
	}
	return found
}

// sample takes the samples of a quick measure.
func (l *lab) sample(who subject, what string, measure func(i int) float64) {
	var samples []float64
	for i := range l.samples {
		time.Sleep(breath)
		samples = append(samples, measure(i))
	}
	l.add(who, what, samples...)
}

// request returns the body of an answer, and an error unless it is a success.
func request(client *http.Client, method, url, body string) ([]byte, error) {
	r, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := client.Do(r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, url, response.Status, answer)
	}
	return answer, err
}

// numbered puts 1 to n into a format.
func numbered(format string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf(format, i+1)
	}
	return names
}
