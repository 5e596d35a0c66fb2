package embedded

import (
	"fmt"
	"strings"
	"testing"
)

func TestOnlyAServerThatKnowsTheOthersToBeDownAsksForThem(t *testing.T) {
	// Each letter is a server that answers, is silent, or refuses the connection. The first is the one that asks.
	for servers, want := range map[string]string{
		"aas":   "",
		"ass":   "this server reaches no other server (s1:2379, s2:2379); if they are running, this host is cut off",
		"aasss": "this server does not reach most servers (s2:2379, s3:2379, s4:2379); if they are running",
		"arr":   "it has no quorum (s1:2379: connection refused; s2:2379: connection refused); bring back a majority",
		"ars":   "it has no quorum (s1:2379: connection refused; s2:2379: it is unreachable); bring back a majority",
		"as":    "it has no quorum (s1:2379: it is unreachable); bring back a majority",
	} {
		var urls []string
		states := serverStates{}
		for i, letter := range servers {
			urls = append(urls, fmt.Sprintf("https://s%d:2380", i))
			states[urls[i]] = state{err: map[rune]error{'s': errUnreachable, 'r': errRefused}[letter]}
		}
		if got := whyNoQuorum(urls, states); !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", servers, got, want)
		}
	}
}
