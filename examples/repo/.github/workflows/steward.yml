name: steward

on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  plan:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash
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
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        # It fails if the cluster would hold the commit. "shell: bash" above makes the pipe pass that on.
        run: stewardd plan --base "$BASE" --fail-on-hold --format markdown | tee "$RUNNER_TEMP/plan.md" >>"$GITHUB_STEP_SUMMARY"

      - name: Comment
        # A plan that would be held is posted too. A fork's token cannot comment; its plan is in the job's summary.
        if: ${{ !cancelled() && steps.plan.outcome != 'skipped' && github.event.pull_request.head.repo.full_name == github.repository }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/plan.md" --edit-last --create-if-none
