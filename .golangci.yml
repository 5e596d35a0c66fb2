version: "2"

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - depguard
  exclusions:
    presets:
      - comments
      - common-false-positives
      - std-error-handling
  settings:
    # Each library is used by one package, and imports point towards manifest.
    depguard:
      rules:
        yaml:
          files: ["!$test", "!${config-path}/manifest/yamlnode/**"]
          deny:
            - {pkg: gopkg.in/yaml.v3, desc: only manifest/yamlnode reads YAML}
        git:
          files: ["!$test", "!${config-path}/gitsync/**"]
          deny:
            - {pkg: github.com/go-git/, desc: only gitsync speaks Git}
        dbus:
          files: ["!$test", "!${config-path}/executor/systemd/**"]
          deny:
            - {pkg: github.com/coreos/go-systemd/v22/dbus, desc: only executor/systemd speaks to systemd}
            - {pkg: github.com/godbus/, desc: only executor/systemd speaks to systemd}
        archives:
          files: ["!$test", "!${config-path}/executor/artifact/**"]
          deny:
            - {pkg: github.com/klauspost/compress, desc: only executor/artifact unpacks archives}
            - {pkg: github.com/ulikunitz/xz, desc: only executor/artifact unpacks archives}
        etcd:
          files: ["!$test", "!${config-path}/internal/cluster/**"]
          deny:
            - {pkg: go.etcd.io/, desc: only internal/cluster speaks to etcd}
        etcd-server:
          files: ["!$test", "!${config-path}/internal/cluster/embedded/**"]
          deny:
            - {pkg: go.etcd.io/etcd/server/, desc: only internal/cluster/embedded runs an etcd member}
        planner:
          files: ["!$test", "${config-path}/planner/**"]
          list-mode: strict
          allow: [$gostd, steward/manifest, steward/internal/record, steward/planner]
          deny:
            - {pkg: io, desc: the planner does no I/O}
            - {pkg: log, desc: the planner does no I/O}
            - {pkg: net, desc: the planner does no I/O}
            - {pkg: os, desc: the planner does no I/O}
            - {pkg: sync, desc: the planner has no goroutines}
        record:
          files: ["!$test", "${config-path}/internal/record/*.go"]
          list-mode: strict
          allow: [$gostd, steward/manifest]
        decisions:
          files:
            - "!$test"
            - "${config-path}/internal/leader/{absence,blame,decide,events,fetch,head,outcomes,questions,resign,tidy}.go"
            - "${config-path}/internal/agent/{artifacts,decide,expand,foreign,goal,handover,pass,prepare,reencryption,report,resolve,situation,sync}.go"
            - "${config-path}/internal/cluster/txn/*.go"
            - "${config-path}/internal/outcome/*.go"
            - "${config-path}/internal/events/{copies,orders,queue,witness}.go"
            - "${config-path}/internal/history/*.go"
            - "${config-path}/internal/notify/forge/due.go"
          deny:
            - {pkg: context, desc: a decision does no I/O}
            - {pkg: log, desc: a decision returns events}
            - {pkg: net, desc: a decision does no I/O}
            - {pkg: os, desc: a decision does no I/O}
            - {pkg: sync, desc: a decision has no goroutines}
            - {pkg: steward/internal/cluster$, desc: a decision does no I/O}
            - {pkg: steward/internal/words, desc: a decision gives reasons and not sentences}
        manifest:
          files: ["!$test", "${config-path}/manifest/**"]
          list-mode: lax
          allow: [steward/manifest]
          deny:
            - {pkg: steward/, desc: imports point towards manifest}
        testenv:
          files: ["!$test", "!${config-path}/testenv/**", "!${config-path}/bench/**"]
          deny:
            - {pkg: steward/testenv, desc: testenv is no part of the product}

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
