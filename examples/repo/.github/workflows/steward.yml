name: steward

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  plan:
    if: ${{ github.event_name == 'pull_request' }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # plan reads the base commit, and the messages of those since

      - name: Install stewardd
        env:
          URL: ${{ vars.STEWARDD_URL }}
          SHA256: ${{ vars.STEWARDD_SHA256 }}
        run: |
          binary=$RUNNER_TEMP/stewardd
          curl --fail --silent --show-error --location --output "$binary" "${URL:?set the repository variable STEWARDD_URL}"
          sha256sum --check <<<"${SHA256:?set the repository variable STEWARDD_SHA256}  $binary"
          sudo install "$binary" /usr/local/bin/

      - name: Check
        run: stewardd check --strict --format github

      - name: Plan
        id: plan
        # A pull request is checked out as a merge, whose first parent is the branch as it is now.
        # It fails if the cluster would hold the commit. "shell: bash" above makes the pipe pass that on.
        run: stewardd plan --base HEAD^1 --fail-on-hold --format markdown | tee "$RUNNER_TEMP/plan.md" >>"$GITHUB_STEP_SUMMARY"

      - name: Comment
        # A plan that would be held is posted too. A fork's token cannot comment; its plan is in the job's summary.
        if: ${{ !cancelled() && steps.plan.outcome != 'skipped' && github.event.pull_request.head.repo.full_name == github.repository }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/plan.md" --edit-last --create-if-none

  deployed:
    # The runner must be able to reach a server.
    if: ${{ github.event_name == 'push' && vars.STEWARD_WAIT == 'true' }}
    runs-on: ubuntu-latest
    steps:
      - name: Install stewardd
        env:
          URL: ${{ vars.STEWARDD_URL }}
          SHA256: ${{ vars.STEWARDD_SHA256 }}
        run: |
          binary=$RUNNER_TEMP/stewardd
          curl --fail --silent --show-error --location --output "$binary" "${URL:?set the repository variable STEWARDD_URL}"
          sha256sum --check <<<"${SHA256:?set the repository variable STEWARDD_SHA256}  $binary"
          sudo install "$binary" /usr/local/bin/

      - name: Wait
        env:
          STEWARD_TOKEN: ${{ secrets.STEWARD_TOKEN }}
        # Status 3 is a rollout that is well, and awaits `stewardd promote`.
        run: stewardd wait "$GITHUB_SHA" || test $? = 3
