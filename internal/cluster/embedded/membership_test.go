package embedded

import (
	"errors"
	"strings"
	"testing"
)

func TestOneToThreeAndBack(t *testing.T) {
	for _, name := range []string{"alone", "listed"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hosts := newHosts(t, 3)
			a, b, c := hosts[0], hosts[1], hosts[2]
			a.launch(map[string][]string{"listed": list(a)}[name]).ready().put("k", "v")
			id := a.clusterID()
			startAll(b, a, c) // the one with the data need not be first
			c.holds("k", "v")

			for _, h := range []*host{c, b, a} {
				h.launch(list(c))
			}
			c.ready().settles()
			if a.ready(); hasData(a.cfg.Dir) || hasData(b.ready().cfg.Dir) {
				t.Error("a former server still has data in place")
			}
			if c.launch(nil).ready().holds("k", "v"); c.clusterID() != id {
				t.Error("the cluster ID changed")
			}
		})
	}
}

func TestWipedServersJoinAgain(t *testing.T) {
	t.Parallel()
	hosts := newHosts(t, 3)
	a, b, c := hosts[0], hosts[1], hosts[2]
	startAll(hosts...)
	a.put("k", "v")
	c.wipe().launch(list(hosts...)).ready().holds("k", "v")
	a.settles()
	b.settles()

	// The first server founds nothing while the others are down, or have no quorum.
	b.stop()
	c.stop()
	a.wipe().launch(list(hosts...)).says("before a store is founded")
	b.launch(list(hosts...))
	a.says("the servers that have data to reach a quorum")
	c.launch(list(hosts...))
	a.ready().holds("k", "v")
}

func TestReplacingADeadServer(t *testing.T) {
	t.Parallel()
	hosts := newHosts(t, 4)
	a, b, c, d := hosts[0], hosts[1], hosts[2], hosts[3]
	startAll(a, b, c)
	a.put("k", "v")
	a.stop()

	d.launch(list(d, b, c))
	b.launch(list(d, b, c)).ready()
	d.says("which most of them must list")
	if b.countVoters() != 3 || hasData(d.cfg.Dir) {
		t.Fatal("one new list out of three changed the members")
	}
	c.launch(list(d, b, c)).ready()
	d.ready().holds("k", "v")
	d.settles()

	a.launch(list(a, b, c)).says("this server was removed")
	a.says("its --servers differ")
	if hasData(a.cfg.Dir) || !d.state().hasListedMembers() {
		t.Error("a replaced server came back in")
	}
}

func TestReplacingALiveLeaderWithAnOldList(t *testing.T) {
	t.Parallel()
	hosts := newHosts(t, 4)
	a, b, c, d := hosts[0], hosts[1], hosts[2], hosts[3]
	startAll(a, b, c)
	a.put("k", "v")
	for _, h := range []*host{b, c, d} {
		h.launch(list(b, c, d)).ready()
	}
	select {
	case err := <-a.Err():
		if !errors.Is(err, errRemoved) {
			t.Fatal(err)
		}
	case <-soon(t, testTimeout).Done():
		t.Fatal("the unlisted server was not removed")
	}
	d.settles()
	d.holds("k", "v")
	if n := strings.Count(a.logs.String()+b.logs.String()+c.logs.String()+d.logs.String(), "removed a server"); n > 1 {
		t.Errorf("%d servers were removed, want one", n)
	}
}

func TestTwoStoresDoNotServeOneList(t *testing.T) {
	t.Parallel()
	hosts := newHosts(t, 2)
	a, b := hosts[0].launch(nil).ready(), hosts[1].launch(nil).ready()
	a.put("k", "v")
	a.launch(list(a, b)).ready()
	wantError(t, b.launch(list(a, b)).result(), "is not the one that server "+a.cfg.Self+" runs")
	b.wipe().launch(list(a, b)).ready().holds("k", "v")
}

func TestChangingAServersPort(t *testing.T) {
	t.Parallel()
	hosts := newHosts(t, 3)
	startAll(hosts...)
	hosts[0].put("k", "v")
	hosts[2].stop()
	hosts[2].cfg.Self = strings.Replace(hosts[2].cfg.Self, ":12379", ":12479", 1)
	for _, i := range []int{2, 1, 0} {
		hosts[i].launch(list(hosts...)).ready().holds("k", "v")
	}
	hosts[0].settles()
}
