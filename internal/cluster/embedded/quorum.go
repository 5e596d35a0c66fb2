package embedded

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"steward/internal/wake"
)

const quorumInterval = time.Second

// explainQuorum keeps Server.noQuorum up to date until ctx ends. It asks the other servers only while there is no leader.
func (s *Server) explainQuorum(ctx context.Context) {
	for wake.Pause(ctx, quorumInterval) {
		why := ""
		if s.etcd().Leader() == 0 {
			why = whyNoQuorum(s.servers, s.ask(ctx, http.MethodGet, s.servers, serverStates{}))
		}
		s.noQuorum.Store(&why)
	}
}

// WhyNoQuorum says which servers this one misses, and what to do about that. It is empty while there is a
// leader, and while most servers answer.
func (s *Server) WhyNoQuorum() string {
	if why := s.noQuorum.Load(); why != nil {
		return *why
	}
	return ""
}

// whyNoQuorum tells servers that are down from those that may only be out of this one's reach. A host that refuses
// a connection is certainly within reach, while one that says nothing may be serving the rest of the cluster.
func whyNoQuorum(servers []string, states serverStates) string {
	var silent, missing []string
	for _, url := range servers {
		err := states[url].err
		if errors.Is(err, errUnreachable) || errors.Is(err, errUnresolved) {
			silent = append(silent, serverName(url))
		}
		if err != nil {
			missing = append(missing, fmt.Sprintf("%s: %v", serverName(url), err))
		}
	}
	majority := len(servers)/2 + 1
	const advice = "if they are running, this host is cut off: check its network, and see `stewardd status` on one of them"
	switch {
	case len(servers)-len(missing) >= majority:
		return ""
	case len(silent) >= majority && len(silent) == len(servers)-1:
		return fmt.Sprintf("this server reaches no other server (%s); %s", strings.Join(silent, ", "), advice)
	case len(silent) >= majority:
		return fmt.Sprintf("this server does not reach most servers (%s); %s", strings.Join(silent, ", "), advice)
	}
	return fmt.Sprintf("it has no quorum (%s); bring back a majority of the servers", strings.Join(missing, "; "))
}
