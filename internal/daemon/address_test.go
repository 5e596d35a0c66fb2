package daemon

import (
	"net/netip"
	"strings"
	"testing"
	"time"
)

func TestWhichAddressIsAdvertised(t *testing.T) {
	// A moment has the host's addresses, the one from which it reaches etcd, and the one to advertise.
	type moment struct{ own, route, want string }
	const eth, other, bridge = "10.0.0.1", "10.0.0.2", "172.17.0.1"
	for name, moments := range map[string][]moment{
		"the route decides":                 {{bridge + " " + eth, eth, eth}},
		"a new address is taken at once":    {{eth, eth, eth}, {other, other, other}},
		"an address that is still there":    {{eth, eth, eth}, {other + " " + eth, other, eth}, {other, other, other}},
		"a route that is late at boot":      {{bridge, "", bridge}, {bridge + " " + eth, eth, eth}},
		"no route for a time":               {{eth, eth, eth}, {bridge + " " + eth, "", eth}, {bridge + " " + eth, "", eth}, {bridge + " " + eth, "", eth}},
		"no address at all":                 {{"", "", ""}, {eth, "", eth}, {"", "", eth}, {"", "", eth}, {"", "", eth}},
		"a lone host loses its link twice":  {{eth + " " + bridge, "", eth}, {bridge, "", eth}, {eth + " " + bridge, "", eth}, {bridge, "", eth}, {bridge, "", eth}},
		"a lone host gets another for good": {{eth, "", eth}, {other, "", eth}, {other, "", eth}, {other, "", other}},
	} {
		var a advertised
		now := time.Now()
		for i, m := range moments {
			var own []netip.Addr
			for text := range strings.FieldsSeq(m.own) {
				own = append(own, netip.MustParseAddr(text))
			}
			route, _ := netip.ParseAddr(m.route)
			want, _ := netip.ParseAddr(m.want)
			a = a.next(own, func() netip.Addr { return route }, now)
			if a.ip != want {
				t.Errorf("%s: at moment %d got %s, want %s", name, i, a.ip, want)
			}
			now = now.Add(unroutedDelay / 2)
		}
	}
}
