# Test with: promtool test rules alerts_test.yml
groups:
  # Only the leader has these series. Grouping by job keeps an alert going when another machine takes over.
  - name: steward-cluster
    rules:
      - alert: StewardNoLeader
        expr: max by (job) (steward_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No machine leads, so nothing deploys or fails over. Check the servers."
      - alert: StewardRecovering
        expr: max by (job) (steward_cluster_recovering) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The store was wiped or restored. Check `stewardd status`, then run `stewardd resume`."
      - alert: StewardStoreAlarm
        expr: max by (job) (steward_cluster_store_alarm) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "etcd takes no writes. `stewardd status` says why."
      - alert: StewardSyncFailing
        expr: max by (job) (steward_cluster_sync_failing) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The leader cannot fetch the repository. `stewardd status` has the error."
      - alert: StewardCommitRejected
        expr: max by (job) (steward_cluster_tip_rejected) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The latest commit is rejected. `stewardd check` lists its problems."
      - alert: StewardCommitHeld
        expr: max by (job) (steward_cluster_tip_held) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The latest commit waits for `stewardd approve`."
      - alert: StewardLeftPaused
        expr: max by (job) (steward_cluster_paused) == 1
        for: 4h
        labels: {severity: warning}
        annotations:
          summary: "New commits wait for `stewardd resume`."
      - alert: StewardMachinesLost
        expr: max by (job) (steward_cluster_machines{presence="lost"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Machines lost: {{ $value }}. `stewardd machines` names them."
      - alert: StewardUnitsUnplaced
        expr: max by (job) (steward_cluster_unplaced_units) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Units that fit nowhere: {{ $value }}. `stewardd status` says why."
      - alert: StewardRolloutHalted
        expr: max by (job) (steward_cluster_rollouts{state="halted"}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "An update failed, so the cluster differs from Git. `stewardd status` says where."
      - alert: StewardNotConverged
        expr: max by (job) (steward_cluster_converged) == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The accepted commit is not fully live. `stewardd wait` shows what is missing."

  - name: steward-machines
    rules:
      - alert: StewardDown
        expr: up{job=~"steward.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "stewardd on {{ $labels.instance }} does not answer."
      - alert: StewardLeaseLost
        expr: steward_lease_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.machine }} is out of the cluster, which stops its fenced units."
      - alert: StewardCommitMissing
        expr: steward_commit_missing == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.machine }} cannot get the accepted commit."
      - alert: StewardSystemdSilent
        expr: steward_systemd_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "systemd on {{ $labels.machine }} does not answer."

  # These keep the unit's labels, so that Alertmanager can route on label_team or role.
  - name: steward-units
    rules:
      - alert: StewardUnitFailed
        expr: max without (state) (steward_unit_state{state=~"failed|blocked|missing"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.unit }} cannot run on {{ $labels.machine }}. See `stewardd why {{ $labels.unit }}`."
      - alert: StewardUnitUnhealthy
        expr: steward_unit_healthy == 0 and ignoring (state) steward_unit_state{state="running"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.unit }} runs on {{ $labels.machine }}, but is unhealthy."
      - alert: StewardUnitRestarting
        expr: increase(steward_unit_restarts_total[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.unit }} keeps restarting on {{ $labels.machine }}."
      - alert: StewardUnitNearMemoryLimit
        expr: steward_unit_memory_bytes / steward_unit_memory_limit_bytes > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.unit }} on {{ $labels.machine }} uses {{ $value | humanizePercentage }} of its MemoryMax=."
      # For the services of timers that have Labels=schedule=daily.
      - alert: StewardDailyTimerLate
        expr: time() - steward_unit_last_success_timestamp_seconds{label_schedule="daily"} > 26 * 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.unit }} has not succeeded on {{ $labels.machine }} for over a day."
