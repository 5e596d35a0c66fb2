package executor

import (
	"context"
	"testing"
	"time"

	"steward/executor/systemd"
)

func TestUsage(t *testing.T) {
	onHost(t, scenario{"limits and restarts", usageOfAService}, scenario{"a timer's success", usageOfATimer})
}

func (r *rig) usage(name string) systemd.Usage {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	usage, err := systemd.ReadUsage(ctx, []string{"absent.target", name})
	if err != nil || usage[0] != (systemd.Usage{}) {
		r.Fatalf("got %+v, %v", usage, err)
	}
	return usage[1]
}

func usageOfAService(r *rig) {
	began := float64(time.Now().Unix())
	r.hostUnit(runDir+"capped.service", sleeper+"MemoryMax=64M\nCPUQuota=150%\nRestart=always\nRestartSec=0\n")
	r.hostUnit(runDir+"free.service", sleeper)
	r.sh("systemctl daemon-reload; systemctl start capped free")
	defer r.sh("systemctl stop capped free")

	u := r.usage("capped.service")
	if u.MemoryLimitBytes != (systemd.Reading{Value: 64 << 20, Known: true}) || u.CPULimitCores != (systemd.Reading{Value: 1.5, Known: true}) || u.Restarts != (systemd.Reading{Value: 0, Known: true}) || u.Started.Value < began {
		r.Errorf("capped: %+v", u)
	}
	for property, got := range map[string]systemd.Reading{"MemoryCurrent": u.MemoryBytes, "CPUUsageNSec": u.CPUSeconds} {
		if shown := r.show("capped", property); got.Known != (shown != "[not set]") {
			r.Errorf("%s is %s, and was read as %+v", property, shown, got)
		}
	}
	if u := r.usage("free.service"); u.MemoryLimitBytes.Known || u.CPULimitCores.Known || u.Succeeded.Known {
		r.Errorf("free: %+v", u)
	}
	r.sh("kill -KILL " + r.pid("capped"))
	r.await("the restart is counted", func() bool { return r.usage("capped.service").Restarts.Value == 1 })

	ctx, cancel := context.WithCancel(r.Context())
	cancel()
	if usage, err := systemd.ReadUsage(ctx, []string{"free.service"}); err == nil {
		r.Errorf("past its deadline, it gave %+v", usage)
	}
}

func usageOfATimer(r *rig) {
	r.hostUnit(runDir+"job.timer", "[Timer]\nOnActiveSec=1d\n")
	r.hostUnit(runDir+"job.service", "[Service]\nType=oneshot\nSuccessExitStatus=3\nExecCondition=test ! -e "+r.dir+"/skip\nExecStart=sh "+r.dir+"/job\n")
	r.sh("systemctl daemon-reload; systemctl start job.timer")
	defer r.sh("systemctl stop job.timer job.service; systemctl reset-failed")

	var last float64
	for _, step := range []struct {
		script string
		want   string
	}{
		{"true", "none"},
		{"echo exit 0 >job; systemctl start job", "newer"},
		{"systemctl daemon-reload", "same"},
		{"systemctl restart job.timer", "same"},
		{"echo exit 1 >job; ! systemctl start job", "none"},
		{"systemctl reset-failed job", "none"},
		{"echo exit 3 >job; systemctl start job", "newer"},
		{"touch skip; systemctl start job; rm skip", "none"},
		{"echo 'touch " + r.dir + "/began; sleep infinity' >job; systemctl start --no-block job; until [ -e began ]; do sleep 0.01; done", "none"},
		{"systemctl stop job", "none"},
	} {
		r.sh(step.script)
		got, succeeded := "none", r.usage("job.service").Succeeded
		if succeeded.Known && succeeded.Value > last {
			got, last = "newer", succeeded.Value
		} else if succeeded.Known {
			got = "same"
		}
		if got != step.want {
			r.Errorf("after %q the success is %s, want %s", step.script, got, step.want)
		}
	}
}
