# yaml-language-server: $schema=../schemas/env.json

# For a cluster run with --env staging. These presets come before steward.yaml's.
presets:
  - labels: {team: shop}
    set:
      Service:
        Environment: [STAGE=staging]
