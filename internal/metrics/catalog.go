package metrics

import (
	"maps"

	"steward/executor/systemd"

	"github.com/prometheus/client_golang/prometheus"
)

type metric struct {
	name, help string
	kind       prometheus.ValueType
}

// catalog has every metric of steward's own.
var catalog []metric

func define(kind prometheus.ValueType, name, help string) metric {
	m := metric{"steward_" + name, help, kind}
	catalog = append(catalog, m)
	return m
}

func gauge(name, help string) metric   { return define(prometheus.GaugeValue, name, help) }
func counter(name, help string) metric { return define(prometheus.CounterValue, name, help) }

// Every machine has these.
var (
	leaseHealthy  = gauge("lease_healthy", "Whether this machine is in the cluster and its last lease renewal worked.")
	leading       = gauge("leader", "Whether this machine is the leader.")
	commitInfo    = gauge("commit_info", "The accepted commit, as this machine last heard.")
	commitTime    = gauge("commit_timestamp_seconds", "When that commit was made.")
	commitMissing = gauge("commit_missing", "Whether this machine has failed to get that commit.")
	systemdUp     = gauge("systemd_up", "Whether systemd answered during this scrape.")
)

// The machine that has a copy has these.
var (
	unitState          = gauge("unit_state", "The copy's present state.")
	unitHealthy        = gauge("unit_healthy", "Whether the copy is healthy, once there is a verdict.")
	unitRestarts       = counter("unit_restarts_total", "Restarts by the unit's own Restart= setting.")
	unitStarted        = gauge("unit_start_time_seconds", "When the service's main process last began.")
	unitCPU            = counter("unit_cpu_seconds_total", "Processor time used by the present run.")
	unitCPULimit       = gauge("unit_cpu_limit_cores", "The unit's CPUQuota= setting.")
	unitCPUReserved    = gauge("unit_cpu_reserved_cores", "The cpu of the unit's Resources= option.")
	unitMemory         = gauge("unit_memory_bytes", "Memory in use, with the page cache.")
	unitMemoryLimit    = gauge("unit_memory_limit_bytes", "The unit's MemoryMax= setting.")
	unitMemoryReserved = gauge("unit_memory_reserved_bytes", "The memory of the unit's Resources= option.")
	unitReserved       = gauge("unit_reserved", "Any other amount of the unit's Resources= option.")
	unitSucceeded      = gauge("unit_last_success_timestamp_seconds", "When a timer's service last finished well on this machine.")
)

// Only the leader has these.
var (
	verdict      = gauge("cluster_verdict", "1 for the verdict that status, wait and the page give, and 0 for the others.")
	converged    = gauge("cluster_converged", "Whether every unit is placed and runs as the accepted commit has it.")
	tipRejected  = gauge("cluster_tip_rejected", "Whether the branch's tip is rejected.")
	tipHeld      = gauge("cluster_tip_held", "Whether the branch's tip waits for approval.")
	syncFailing  = gauge("cluster_sync_failing", "Whether the leader's last fetch failed.")
	paused       = gauge("cluster_paused", "Whether an operator has paused new commits.")
	recovering   = gauge("cluster_recovering", "Whether a wiped or restored store waits to be resumed.")
	storeAlarm   = gauge("cluster_store_alarm", "Whether etcd has raised an alarm.")
	machineCount = gauge("cluster_machines", "Machines, by presence.")
	copyCount    = gauge("cluster_copies", "Copies, by state.")
	unplaced     = gauge("cluster_unplaced_units", "Units that fit on no machine.")
	rolloutCount = gauge("cluster_rollouts", "Rollouts, by state.")
)

// series sends samples that share some labels.
type series struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

func (s series) with(name, value string) series {
	labels := prometheus.Labels{name: value}
	maps.Copy(labels, s.labels)
	return series{s.out, labels}
}

func (s series) set(m metric, value float64) {
	desc := prometheus.NewDesc(m.name, m.help, nil, s.labels)
	sample, err := prometheus.NewConstMetric(desc, m.kind, value)
	if err != nil {
		sample = prometheus.NewInvalidMetric(desc, err)
	}
	s.out <- sample
}

func (s series) flag(m metric, on bool) {
	if on {
		s.set(m, 1)
	} else {
		s.set(m, 0)
	}
}

func (s series) reading(m metric, r systemd.Reading) {
	if r.Known {
		s.set(m, r.Value)
	}
}

func (s series) counts(m metric, label string, counts map[string]int) {
	for value, n := range counts {
		s.with(label, value).set(m, float64(n))
	}
}
