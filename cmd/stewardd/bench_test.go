package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"steward/planner/testdata/mix"
)

// BenchmarkPlan runs the command on a work tree of 10,000 copies, one template of which has been edited.
func BenchmarkPlan(b *testing.B) {
	dir := b.TempDir()
	if err := os.CopyFS(dir, mix.Repo(1000)); err != nil {
		b.Fatal(err)
	}
	run := func(b *testing.B, name string, args ...string) []byte {
		cmd := exec.Command(name, args...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if err != nil {
			b.Fatalf("%s: %v\n%s", cmd, err, out)
		}
		return out
	}
	run(b, "git", "init")
	run(b, "git", "add", ".")
	run(b, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Start")
	edited := "[Service]\nExecStart=/usr/bin/work\n[X-Steward]\nReplicas=24\nRole=worker\n"
	if err := os.WriteFile(filepath.Join(dir, "units/t0000-worker@.service"), []byte(edited), 0o644); err != nil {
		b.Fatal(err)
	}
	for _, args := range [][]string{{"plan", "--strict"}, {"plan", "--base=HEAD"}} {
		b.Run(args[1], func(b *testing.B) {
			for b.Loop() {
				if out := run(b, "stewardd", args...); !bytes.Contains(out, []byte("t0000-worker@24.service")) {
					b.Fatalf("the plan lacks the edited unit:\n%.500s", out)
				}
			}
		})
	}
}
