// Demo deploys examples/repo on three throwaway hosts, and changes it. It adds examples/app, releases
// a good version and one that is rolled back, and powers one host off. Run it with `make demo`.
package main

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"steward/testenv"
)

func main() {
	testenv.Main(func(t testenv.TB) {
		d := &demo{t: t, out: os.Stdout}
		d.play("examples/repo")
		if term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) {
			d.invite()
			_, _ = io.Copy(io.Discard, os.Stdin) // However input ends, so does the demo.
		}
		fmt.Println("Removing the hosts.")
	})
}

// invite says how to go on by hand.
func (d *demo) invite() {
	shell := "sudo " + d.cluster.Host(observer).Shell()
	fmt.Fprintf(d.out, `The cluster is still up, and its status page is at %[4]s

In another terminal, push a change of your own:

  work=%[1]s
  sudo sed -i 's/^Replicas=3/Replicas=5/' $work/%[2]s
  sudo git -C $work commit -am 'Run five replicas'
  sudo git -C $work push

and see it arrive:

  %[3]s stewardd sync
  %[3]s stewardd status

Press Ctrl-C here to remove everything.
`, d.repo.Dir, d.repo.Git("ls-files", "*app@.service"), shell, d.pageURL)
}
