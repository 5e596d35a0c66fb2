rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy cluster is quiet, through a change of leader and a short failure
    interval: 1m
    input_series:
      - {series: 'up{job="steward", instance="a"}', values: 1x300}
      - {series: 'up{job="other", instance="a"}', values: 0x300}
      - {series: 'steward_leader{job="steward", machine="a"}', values: 1x9 0x290}
      - {series: 'steward_leader{job="steward", machine="b"}', values: 0x10 1x289}
      - {series: 'steward_lease_healthy{job="steward", machine="a"}', values: 1x9 0 1x289}
      - {series: 'steward_cluster_converged{job="steward"}', values: 1x9 0x5 1x284}
      - {series: 'steward_cluster_machines{job="steward", presence="alive"}', values: 3x300}
      - {series: 'steward_cluster_machines{job="steward", presence="lost"}', values: 0x300}
      - {series: 'steward_cluster_rollouts{job="steward", state="in_progress"}', values: 1x300}
      - {series: 'steward_unit_state{unit="web.service", state="failed"}', values: 1x2 stale}
      - {series: 'steward_unit_restarts_total{unit="web.service"}', values: 0 1 2x298}
      - {series: 'steward_unit_memory_bytes{unit="web.service"}', values: 950x300}
      - {series: 'steward_unit_last_success_timestamp_seconds{unit="backup.service", label_schedule="daily"}', values: 0x300}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[5h])
        eval_time: 5h
        exp_samples: []

  - name: every alert fires on its cause
    interval: 1m
    input_series:
      - {series: 'up{job="steward"}', values: 0x300}
      - {series: steward_leader, values: 0x300}
      - {series: steward_lease_healthy, values: 0x300}
      - {series: steward_commit_missing, values: 1x300}
      - {series: steward_systemd_up, values: 0x300}
      - {series: steward_cluster_recovering, values: 1x300}
      - {series: steward_cluster_store_alarm, values: 1x300}
      - {series: steward_cluster_sync_failing, values: 1x300}
      - {series: steward_cluster_tip_rejected, values: 1x300}
      - {series: steward_cluster_tip_held, values: 1x300}
      - {series: steward_cluster_paused, values: 1x300}
      - {series: steward_cluster_converged, values: 0x300}
      - {series: steward_cluster_unplaced_units, values: 2x300}
      - {series: 'steward_cluster_machines{presence="lost"}', values: 1x300}
      - {series: 'steward_cluster_rollouts{state="halted"}', values: 1x300}
      - {series: 'steward_unit_state{unit="db.service", state="failed"}', values: 1x300}
      - {series: 'steward_unit_healthy{unit="db.service"}', values: 0x300}
      - {series: 'steward_unit_state{unit="web.service", state="running"}', values: 1x300}
      - {series: 'steward_unit_healthy{unit="web.service"}', values: 0x300}
      - {series: steward_unit_restarts_total, values: 0+1x300}
      - {series: steward_unit_memory_bytes, values: 950x300}
      - {series: steward_unit_memory_limit_bytes, values: 1000x300}
      - {series: 'steward_unit_last_success_timestamp_seconds{label_schedule="daily"}', values: -86400+0x300}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5h
        exp_samples:
          - {labels: '{alertname="StewardNoLeader"}', value: 1}
          - {labels: '{alertname="StewardRecovering"}', value: 1}
          - {labels: '{alertname="StewardStoreAlarm"}', value: 1}
          - {labels: '{alertname="StewardSyncFailing"}', value: 1}
          - {labels: '{alertname="StewardCommitRejected"}', value: 1}
          - {labels: '{alertname="StewardCommitHeld"}', value: 1}
          - {labels: '{alertname="StewardLeftPaused"}', value: 1}
          - {labels: '{alertname="StewardMachinesLost"}', value: 1}
          - {labels: '{alertname="StewardUnitsUnplaced"}', value: 1}
          - {labels: '{alertname="StewardRolloutHalted"}', value: 1}
          - {labels: '{alertname="StewardNotConverged"}', value: 1}
          - {labels: '{alertname="StewardDown"}', value: 1}
          - {labels: '{alertname="StewardLeaseLost"}', value: 1}
          - {labels: '{alertname="StewardCommitMissing"}', value: 1}
          - {labels: '{alertname="StewardSystemdSilent"}', value: 1}
          - {labels: '{alertname="StewardUnitFailed"}', value: 1}
          - {labels: '{alertname="StewardUnitUnhealthy"}', value: 1}
          - {labels: '{alertname="StewardUnitRestarting"}', value: 1}
          - {labels: '{alertname="StewardUnitNearMemoryLimit"}', value: 1}
          - {labels: '{alertname="StewardDailyTimerLate"}', value: 1}

  - name: a change of leader does not restart the wait
    interval: 1m
    input_series:
      - {series: 'steward_cluster_unplaced_units{job="steward", instance="a"}', values: 2 2 2 stale}
      - {series: 'steward_cluster_unplaced_units{job="steward", instance="b"}', values: _ _ _ 2 2 2}
    alert_rule_test:
      - alertname: StewardUnitsUnplaced
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: steward, severity: warning}
            exp_annotations: {summary: "Units that fit nowhere: 2. `stewardd status` says why."}

  - name: a unit's alert names its team, and lasts from one bad state to another
    interval: 1m
    input_series:
      - {series: 'steward_unit_state{machine="a", unit="db.service", label_team="search", state="failed"}', values: 1 1 1 stale}
      - {series: 'steward_unit_state{machine="a", unit="db.service", label_team="search", state="blocked"}', values: _ _ _ 1 1 1}
    alert_rule_test:
      - alertname: StewardUnitFailed
        eval_time: 5m
        exp_alerts:
          - exp_labels: {machine: a, unit: db.service, label_team: search, severity: critical}
            exp_annotations: {summary: "db.service cannot run on a. See `stewardd why db.service`."}
