# Scrape every machine: each reports its own units, and any server may be the leader.
# Give each cluster a job of its own, with a name that begins with "steward".
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: steward
    static_configs:
      - targets: # each runs with --listen :9180
          - web-1.example.com:9180
          - web-2.example.com:9180
          - db-1.example.com:9180
