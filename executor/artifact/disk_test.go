package artifact

import (
	"bufio"
	"os"
	"os/exec"
	"testing"

	"steward/manifest"
	"steward/testenv"
)

func TestAnEntryStaysWhileAProcessHasItMounted(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	c := newCache(t)
	used, unused := artifactOf("https://example.com/1", ""), artifactOf("https://example.com/2", "")
	for _, a := range []manifest.Artifact{used, unused} {
		must(0, os.MkdirAll(Source(c.dir, a), 0o755))
	}
	user := exec.Command("unshare", "--mount", "sh", "-c", `mount --bind "$0" "$1" && echo mounted && exec cat`, Source(c.dir, used), t.TempDir())
	input, output := must(user.StdinPipe()), must(user.StdoutPipe())
	must(0, user.Start())
	must(bufio.NewReader(output).ReadString('\n'))

	run(t, c)
	c.Want(Wants{Complete: true})
	await(t, "the unused entry is freed", func() bool { return len(must(os.ReadDir(c.dir))) < 2 })
	if !c.has(used) {
		t.Fatal("the entry in use was freed")
	}
	must(0, input.Close())
	must(0, user.Wait())
	await(t, "the other is freed too", func() bool { return !c.has(used) })
}
