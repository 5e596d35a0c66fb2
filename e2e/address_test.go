package e2e

import "testing"

func TestDiscoverFollowsAHostsAddress(t *testing.T) {
	w := newWorld(t, files{
		"units/x-web.service": service("MachineID=b", "Port=8080"),
		"units/lb.service":    with(service("MachineID=a", "Discover=x-web.service", "Files=files/list.tmpl:/run/list", "OnChange=reload"), "ExecReload=/bin/true"),
		"files/list.tmpl":     `{{range .Addresses}}{{.IP}};{{end}}`,
	})
	hosts := w.external(w.Etcd(), "a", "b")
	a, b := hosts[0], hosts[1]
	lists := func(ip string) {
		t.Helper()
		w.Await("the list has "+ip, func() bool {
			list, _ := a.ReadFile("/run/list")
			return list == ip+";"
		})
	}
	lists(b.IP)

	b.Must("ip", "address", "add", "192.0.2.7/32", "dev", "lo")
	b.Must("sh", "-c", "ip address del "+b.IP+"/24 dev eth0 && ip address add 10.77.0.200/24 dev eth0")
	lists("10.77.0.200")
	w.awaitLog(b, "192.0.2.7")

	b.WriteFile("/etc/steward/metadata.d/ip.yaml", "ip: 192.0.2.7\n", 0o644)
	lists("192.0.2.7")
}
