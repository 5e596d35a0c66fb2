package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"steward/internal/view"
	"steward/testenv"
)

// awaitMonitored waits until a path of --listen gives a status code, and a line for each pattern.
func (w *world) awaitMonitored(h *testenv.Host, path string, code int, patterns ...string) (text string) {
	w.t.Helper()
	w.Eventually(h.Name+" answers on "+path, func() error {
		response, err := w.HTTPClient().Get("http://" + h.IP + ":9180" + path)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if text = string(body); err != nil || response.StatusCode != code {
			return fmt.Errorf("got %d %s (%v)", response.StatusCode, text, err)
		}
		for _, pattern := range patterns {
			if !regexp.MustCompile("(?m)^" + pattern + "$").MatchString(text) {
				return fmt.Errorf("no %s in:\n%s", pattern, text)
			}
		}
		return nil
	})
	return text
}

func TestMetrics(t *testing.T) {
	const secret = "hunter2"
	w := newWorld(t, files{
		"machines/a.yaml": "roles: [web]\n",
		"units/web.service": with(service("Global=true", "Labels=team=search cost-center=7", "Resources=memory=1K"),
			"MemoryMax=64M", "CPUQuota=50%", "Restart=always", "Environment=KEY="+secret),
		"units/job.timer":   "[Timer]\nOnActiveSec=1d\n",
		"units/job.service": "[Service]\nType=oneshot\nExecStart=test ! -e /run/fail\n[X-Steward]\nMachineID=b\nHealthyAfter=0\n",
	})
	etcd := w.Etcd()
	start := func(name string) *testenv.Host {
		h := w.Boot(name)
		h.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", etcd.URL, "--listen", ":9180")
		w.awaitStatus(h, "a leads", func(s view.Status) bool { return s.Leader == "a" })
		return h
	}
	a, b := start("a"), start("b")
	w.converged(a, 2)
	metrics := func(h *testenv.Host, patterns ...string) string {
		t.Helper()
		return w.awaitMonitored(h, "/metrics", http.StatusOK, patterns...)
	}

	const web = `{label_cost_center="7",label_team="search",machine="a",role="web",unit="web.service"} `
	a.Must("systemctl", "kill", "--signal=KILL", "web.service")
	text := metrics(a, `steward_leader{machine="a"} 1`, `steward_cluster_machines{presence="alive"} 2`, "steward_cluster_converged 1",
		`steward_commit_info{commit="`+w.repo.Head()+`",machine="a"} 1`,
		"steward_unit_restarts_total"+web+"1", "steward_unit_cpu_limit_cores"+web+"0.5", "steward_unit_memory_reserved_bytes"+web+"1024",
		"steward_unit_memory_limit_bytes"+web+regexp.QuoteMeta(fmt.Sprint(float64(64<<20))))
	var made float64
	if _, err := fmt.Sscan(w.repo.Git("log", "-1", "--format=%ct"), &made); err != nil {
		t.Fatal(err)
	}
	w.contains(text, fmt.Sprintln(`steward_commit_timestamp_seconds{machine="a"}`, made))
	lint := exec.Command("sh", "-c", "promtool check metrics")
	lint.Env, lint.Stdin = append(os.Environ(), "PATH=../bin/tools/usr/bin:"+os.Getenv("PATH")), strings.NewReader(text)
	if out, err := lint.CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, out)
	}
	w.awaitMonitored(b, "/healthz", http.StatusOK, "ok")
	if text := metrics(b, `steward_leader{machine="b"} 0`); strings.Contains(text, "steward_cluster_") || strings.Contains(text, "last_success") {
		t.Errorf("b does not lead and has not run the job, but says:\n%s", text)
	}

	// A timer's success outlasts a failure and a restart of stewardd.
	const success = `steward_unit_last_success_timestamp_seconds{.*unit="job.service"} .*`
	b.Must("systemctl", "start", "job.service")
	succeeded := regexp.MustCompile(success).FindString(metrics(b, success))
	b.Must("sh", "-c", "touch /run/fail; ! systemctl start job.service")
	b.RestartSteward()
	metrics(b, regexp.QuoteMeta(succeeded), `steward_unit_state{.*state="failed",unit="job.service"} 1`)

	w.repo.Push(files{"units/big.service": service("MachineMetadata=disk=none")})
	a.MustSteward("sync")
	metrics(a, "steward_cluster_unplaced_units 1", `steward_cluster_copies{state="failed"} 1`)
	w.repo.Push(files{"units/bad.service": service(secret + "=1")})
	text = metrics(a, "steward_cluster_tip_rejected 1")
	if strings.Contains(text, secret) || strings.Contains(text, "\netcd_") {
		t.Errorf("it shows too much:\n%s", text)
	}

	etcd.Freeze()
	w.awaitMonitored(a, "/healthz", http.StatusServiceUnavailable, "not in the cluster: etcd is unavailable")
	metrics(a, `steward_lease_healthy{machine="a"} 0`, `steward_leader{machine="a"} 0`, "steward_unit_cpu_limit_cores"+web+"0.5")
	etcd.Thaw()
	w.awaitMonitored(a, "/healthz", http.StatusOK, "ok")
}
