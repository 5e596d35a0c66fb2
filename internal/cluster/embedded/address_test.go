package embedded

import (
	"net"
	"strings"
	"testing"
)

func TestEndpoints(t *testing.T) {
	for entry, want := range map[string]string{
		"10.0.0.1":         "10.0.0.1:2379",
		" 10.0.0.1:4000 ":  "10.0.0.1:4000",
		"::ffff:10.0.0.1":  "10.0.0.1:2379",
		"FD00:0::1":        "[fd00::1]:2379",
		"[fd00::1]":        "[fd00::1]:2379",
		"[fd00::1]:4000":   "[fd00::1]:4000",
		"A.Example.com.":   "a.example.com:2379",
		"1a.example.com:1": "1a.example.com:1",
	} {
		if got, err := Endpoints([]string{entry}); err != nil || got[0] != "https://"+want {
			t.Errorf("%q gave %v, %v; want %s", entry, got, err, want)
		}
	}
	for servers, want := range map[string]string{
		"":                             "not an IP address",
		"10.0.0.256":                   "not an IP address",
		"10.0.0.1 10.0.0.2":            "not an IP address",
		"https://10.0.0.1":             "no scheme",
		"a:b":                          "not a number",
		"a:65535":                      "from 1 to 65534",
		"0.0.0.0":                      "cannot reach",
		"fe80::1%eth0":                 "cannot reach",
		"a,A:2379":                     "twice",
		"a,a:2380":                     "overlap",
		"localhost,10.0.0.2":           "mix loopback",
		strings.Repeat("a,", 10) + "a": "the limit is 9",
	} {
		_, err := Endpoints(strings.Split(servers, ","))
		wantError(t, err, want)
	}
}

func TestIsServer(t *testing.T) {
	cases := map[string]bool{"127.0.1.1": true, "localhost": true, "203.0.113.77": false}
	interfaces, err := net.InterfaceAddrs()
	must(t, err)
	for _, a := range interfaces {
		if ip := a.(*net.IPNet).IP; ip.IsGlobalUnicast() {
			cases["203.0.113.77,"+ip.String()] = true
		}
	}
	for servers, want := range cases {
		if got, err := IsServer(strings.Split(servers, ",")); got != want || err != nil {
			t.Errorf("%s gave %v, %v", servers, got, err)
		}
	}
	_, err = Config{Servers: []string{"127.0.0.1", "127.0.0.2"}}.self()
	wantError(t, err, "both this host")
}
