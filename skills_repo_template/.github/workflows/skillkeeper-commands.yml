name: Skillkeeper commands

# Anyone can comment. That is safe here: a comment or a review only runs `relay`, which checks nothing out and
# has no secret. If the author has write access, it starts this workflow again on the default branch.
on:
  issue_comment: # zizmor: ignore[dangerous-triggers]
    types: [created]
  pull_request_review:
    types: [submitted]
  pull_request_review_comment:
    types: [created]
  workflow_dispatch:

permissions: {}

# Commands take turns with the other Skillkeeper workflows. Comments must not displace a waiting run.
concurrency:
  group: ${{ github.event_name == 'workflow_dispatch' && 'skillkeeper' || format('skillkeeper-{0}', github.run_id) }}

jobs:
  relay:
    name: Relay
    if: >-
      (github.event.issue.pull_request || github.event.pull_request.head.repo.full_name == github.repository)
      && contains(github.event.comment.body || github.event.review.body, '/skillkeeper')
      && github.event.sender.type != 'Bot'
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      actions: write # to start this workflow
    steps:
      - uses: REPLACE_ME/skillkeeper@0000000000000000000000000000000000000000
        with:
          mode: relay

  # Says whether there is a model key, so that no job with the write token need see it.
  key:
    name: Key
    if: github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions: {}
    outputs:
      keyless: ${{ steps.look.outputs.keyless }}
    steps:
      - id: look
        run: echo "keyless=$KEYLESS" >>"$GITHUB_OUTPUT"
        env:
          KEYLESS: ${{ secrets.ANTHROPIC_API_KEY == '' }} # without a key, do what needs no model

  # Has the write token. If anything would be spent, it first records the run's cap, which `publish` settles.
  probe:
    name: Probe
    needs: key
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write # the state branch
      pull-requests: read # reviews and commands
      issues: read # comments
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
          lfs: true
      - uses: REPLACE_ME/skillkeeper@0000000000000000000000000000000000000000
        with:
          mode: probe
          task: commands
          keyless: ${{ needs.key.outputs.keyless }}

  # Has the model key, and can only read the repository. It answers every open command, not only this one.
  evolve:
    name: Evolve
    needs: [key, probe]
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    permissions:
      contents: read
      pull-requests: read # reviews and commands
      issues: read # comments
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
          lfs: true
      - uses: REPLACE_ME/skillkeeper@0000000000000000000000000000000000000000
        with:
          mode: evolve
          task: commands
          keyless: ${{ needs.key.outputs.keyless }}
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

  # Has the write token. It gets no model key and runs no agent.
  publish:
    name: Publish
    needs: evolve
    if: always() && needs.evolve.result != 'skipped' # a failed or cancelled job has spent money too
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write # the skillkeeper/ branches
      pull-requests: write # proposals and comments
      issues: write # the dashboard
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
          lfs: true
      - uses: REPLACE_ME/skillkeeper@0000000000000000000000000000000000000000
        with:
          mode: publish
