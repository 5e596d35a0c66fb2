# yaml-language-server: $schema=schemas/steward.json

# Presets fill in what a unit leaves unset.
presets:
  - units: "*.service"
    set:
      Service: {NoNewPrivileges: yes}
  - labels: {team: shop}
    set:
      Service:
        Environment: [STAGE=production]

# All that the files in machines/ and roles/ may set for a unit.
policy:
  overridable: [Service.Environment, Service.MemoryMax, Service.LimitNOFILE]
