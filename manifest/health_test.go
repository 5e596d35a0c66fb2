package manifest

import (
	"strings"
	"testing"
)

func TestHealthCheck(t *testing.T) {
	const command, near = "command", "neither an address nor a command"
	for line, want := range map[string]string{
		"http://":                              "http://127.0.0.1:8081",
		"http:///health?a=%%20":                "http://127.0.0.1:8081/health?a=%20",
		`"HTTP://:9000/"`:                      "http://127.0.0.1:9000/",
		"https://localhost:$STEWARD_PORT/a":    "https://localhost:8081/a",
		"tcp://[::1]:${STEWARD_PORT}":          "tcp://[::1]:8081",
		"tcp://[::1]":                          "tcp://[::1]:8081",
		"curl -f localhost:$STEWARD_PORT # ok": command,
		`test "$(date +%%s)" -gt 0`:            command,
		"/usr/bin/health":                      command,
		"true":                                 command,
		"httping localhost":                    command,
		"localhost:8080/health":                near,
		"localhost/health":                     near,
		":8080":                                near,
		"8080":                                 near,
		"[::1]:80":                             near,
		"/healthz":                             near,
		"GET /a":                               near,
		"http:/localhost":                      near,
		"http//localhost":                      near,
		"grpc://:1":                            near,
		"no":                                   "invalid value",
		"http://:80 # up":                      "more than an address",
		"http://:99999":                        "no valid port",
		"http://:$PORT":                        "invalid address",
		"http://$HOST:80":                      "invalid address",
		"tcp://:80/health":                     "has a path",
		"echo 'a":                              "unclosed quote",
	} {
		repo, problems := load(files("-- units/a.service --\nRUN\n[X-Steward]\nPort=8080\nHealthCheck="+line), "")
		if repo == nil {
			if !strings.Contains(problems[0].Message, want) {
				t.Errorf("%s: %s", line, problems)
			}
			continue
		}
		got := command
		if address, ok := repo.Render(repo.Units[0], Machine{}).Health.Address(8081); ok {
			got = address.String()
		}
		if got != want {
			t.Errorf("%s gives %s", line, got)
		}
	}
	if address, ok := (Health{Check: "https:///a"}).Address(0); !ok || address.Host != "127.0.0.1:443" {
		t.Errorf("without Port=: %v", address)
	}
	if address, ok := (Health{}).Address(80); ok {
		t.Errorf("without a check: %v", address)
	}
}
