package testenv

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Main runs a program that is not a test, cleans up, and exits: with 1 if it
// failed. As in a test, a fatal failure ends only the goroutine that meets it.
func Main(run func(t TB)) {
	p := new(program)
	p.call(func() { run(p) })
	for _, cleanup := range slices.Backward(p.cleanups) {
		p.call(cleanup)
	}
	if p.Failed() {
		os.Exit(1)
	}
	os.Exit(0)
}

// A program is the TB of Main.
type program struct {
	failed   atomic.Bool
	mu       sync.Mutex
	cleanups []func()
}

// call gives f a goroutine that Fatalf can end.
func (p *program) call(f func()) {
	var wg sync.WaitGroup
	wg.Go(f)
	wg.Wait()
}

func (p *program) Helper()      {}
func (p *program) Failed() bool { return p.failed.Load() }

func (p *program) Logf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
}

func (p *program) Errorf(format string, args ...any) {
	p.failed.Store(true)
	p.Logf(format, args...)
}

func (p *program) Fatalf(format string, args ...any) {
	p.Errorf(format, args...)
	runtime.Goexit()
}

// Skipf fails: a program that cannot boot hosts has not done its job.
func (p *program) Skipf(format string, args ...any) { p.Fatalf(format, args...) }

func (p *program) Cleanup(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, f)
}
