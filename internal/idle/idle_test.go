package idle

import (
	"slices"
	"testing"
)

func TestOnlyUnmodifiedPagesOfTheProgramAreUnmapped(t *testing.T) {
	const smaps = `1000-2000 r-xp 00000000 00:01 7 /usr/bin/stewardd
Rss: 4 kB
Anonymous: 0 kB
2000-3000 r--p 00001000 00:01 7 /usr/bin/stewardd
Anonymous: 4 kB
3000-4000 rw-p 00002000 00:01 7 /usr/bin/stewardd
Anonymous: 0 kB
5000-6000 r--s 00000000 00:01 9 /var/lib/steward/etcd/db
Anonymous: 0 kB
`
	if got := cleanMappings(smaps, "/usr/bin/stewardd"); !slices.Equal(got, []mapping{{0x1000, 0x2000}}) {
		t.Fatalf("got %x", got)
	}
	Trim() // and the process lives on
}
