package gitsync

import (
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
)

const benchCommits, benchFiles = 5000, 2000

func benchUnit(i, version int) string {
	return fmt.Sprintf("[Unit]\nDescription=Unit %d, version %d\n[Service]\nExecStart=/bin/sleep infinity\n", i, version)
}

// largeRepository has all its files in one folder, which is the worst case.
func largeRepository(b *testing.B) *workTree {
	var script strings.Builder
	for c := range benchCommits {
		fmt.Fprintf(&script, "commit refs/heads/main\ncommitter test <test@example.com> %d +0000\ndata 7\nChange\n", 1700000000+c)
		for i := range benchFiles {
			if c == 0 || i == c%benchFiles {
				unit := benchUnit(i, c)
				fmt.Fprintf(&script, "M 644 inline units/unit-%d.service\ndata %d\n%s\n", i, len(unit), unit)
			}
		}
	}
	w := newWorkTree(b, "--bare")
	w.run(script.String(), "git", "fast-import", "--quiet")
	return w
}

func readAll(b *testing.B, s *Source, commit string) {
	snap := snapshot(b, s, commit)
	check(b, fs.WalkDir(snap, ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			_, err = snap.ReadFile(name)
		}
		return err
	}))
}

// BenchmarkLargeRepository times, for each of b.N one-file commits, the fetch,
// the reading of every file, and a poll that finds nothing new.
func BenchmarkLargeRepository(b *testing.B) {
	large := largeRepository(b)
	for _, transport := range transports {
		b.Run(transport, func(b *testing.B) {
			f := serve(b, transport)
			check(b, os.RemoveAll(f.bare()))
			f.Git("clone", "--bare", large.dir, f.bare())
			f.Git("pull", "origin", "main")
			s, spent := open(b, f.cfg), map[string]time.Duration{}
			timed := func(name string, step func()) {
				start := time.Now()
				step()
				spent[name] += time.Since(start)
			}
			tip := f.Head()
			timed("first", func() { wantTip(b, s, tip); readAll(b, s, tip) })
			for i := 0; b.Loop(); i++ {
				tip = f.Push(files{"units/unit-0.service": benchUnit(0, -i-1)})
				timed("fetch", func() { wantTip(b, s, tip) })
				timed("read", func() { readAll(b, s, tip) })
				timed("poll", func() { wantTip(b, s, tip) })
			}
			s.background.Wait()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(spent["first"].Seconds(), "s/first")
			for _, name := range []string{"fetch", "read", "poll"} {
				b.ReportMetric(spent[name].Seconds()*1000/float64(b.N), "ms/"+name)
			}
			var memory runtime.MemStats
			runtime.GC()
			runtime.GC() // the second empties the pools
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "MiB-live")
			b.ReportMetric(float64(memory.HeapSys)/(1<<20), "MiB-peak")
		})
	}
}

// BenchmarkIdlePoll counts what a server with 20,000 pull requests sends for a poll that finds nothing new.
func BenchmarkIdlePoll(b *testing.B) {
	for _, transport := range append([]string{"git", "https", "ssh"}, oldServers...) {
		b.Run(transport, func(b *testing.B) {
			f := serve(b, transport)
			tip := f.commit(nil)
			f.addPullRequests(b, 20_000)
			s := open(b, f.cfg)
			wantTip(b, s, tip)
			received := f.bytesDuring(func() {
				for b.Loop() {
					wantTip(b, s, tip)
				}
			})
			b.ReportMetric(float64(received)/float64(b.N), "B/poll")
		})
	}
}

// BenchmarkLongSeries fetches the last 1,000 commits of the large repository one by one.
func BenchmarkLongSeries(b *testing.B) {
	const series, mib = 1000, 1 << 20
	large := largeRepository(b)
	commits := strings.Fields(large.git("rev-list", "--reverse", "-n", fmt.Sprint(series+1), "main"))
	f := serve(b, "git")
	check(b, os.RemoveAll(f.bare()))
	f.Git("clone", "--bare", large.dir, f.bare())
	f.cfg.Dir = ""
	for b.Loop() {
		s := open(b, f.cfg)
		follow := func(commits []string) {
			for _, commit := range commits {
				f.moveBranch(b, commit)
				wantTip(b, s, commit)
				s.background.Wait()
			}
		}
		b.ReportMetric(float64(f.bytesDuring(func() { follow(commits[:1]) }))/mib, "MiB-first")
		requests := f.Requests()
		b.ReportMetric(float64(f.bytesDuring(func() { follow(commits[1:]) }))/mib, "MiB-series")
		b.ReportMetric(float64(f.Requests()-requests), "requests")
		b.ReportMetric(float64(packBytes(b, s))/mib, "MiB-disk")
	}
}
