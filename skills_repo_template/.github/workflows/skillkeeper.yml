name: Skillkeeper

on:
  schedule:
    - cron: "23 4 * * 1"
    - cron: "23 4 * * 4" # only the `keep` job, which spends nothing
  workflow_dispatch:
    inputs:
      skills:
        description: Names or folders of skills. Leave empty for all.

permissions: {}

# The Skillkeeper workflows take turns, so that each run knows what the last one spent.
concurrency:
  group: ${{ github.event.schedule != '23 4 * * 4' && 'skillkeeper' || format('skillkeeper-{0}', github.run_id) }}

jobs:
  # Says whether there is a model key, so that no job with the write token need see it.
  key:
    name: Key
    if: ${{ !github.event.repository.fork && github.event.schedule != '23 4 * * 4' }}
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
          skills: ${{ inputs.skills }}
          keyless: ${{ needs.key.outputs.keyless }}

  # Has the model key, and can only read the repository.
  evolve:
    name: Evolve
    needs: [key, probe]
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    permissions:
      contents: read
      pull-requests: read # reviews and commands
      issues: read # comments
    strategy:
      fail-fast: false
      matrix:
        shard: &shards [1/1] # [1/3, 2/3, 3/3] shares the skills and the budget among three jobs
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
          lfs: true
      - uses: REPLACE_ME/skillkeeper@0000000000000000000000000000000000000000
        with:
          mode: evolve
          skills: ${{ inputs.skills }}
          shard: ${{ matrix.shard }}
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

  # GitHub drops a cache after seven days unused, which could be just before next week's run.
  keep:
    name: Keep
    if: ${{ !github.event.repository.fork && github.event.schedule == '23 4 * * 4' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions: {}
    strategy:
      matrix:
        shard: *shards
    steps:
      - uses: REPLACE_ME/skillkeeper@0000000000000000000000000000000000000000
        with:
          mode: keep
          shard: ${{ matrix.shard }}
