name: Skillkeeper

on:
  schedule:
    - cron: "23 4 * * 1"
  workflow_dispatch:
    inputs:
      skills:
        description: Names or folders of skills. Leave empty for all.

permissions: {}

# The Skillkeeper workflows take turns, so that each run knows what the last one spent.
concurrency:
  group: skillkeeper

jobs:
  # Has the model key, and can only read the repository.
  evolve:
    name: Evolve
    if: ${{ !github.event.repository.fork }}
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    permissions:
      contents: read
      pull-requests: read # reviews and commands
      issues: read # comments
    strategy:
      fail-fast: false
      matrix:
        shard: [1/1] # [1/3, 2/3, 3/3] shares the skills and the budget among three jobs
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      - uses: REPLACE_ME/skillkeeper@0000000000000000000000000000000000000000
        with:
          mode: evolve
          skills: ${{ inputs.skills }}
          shard: ${{ matrix.shard }}
          keyless: ${{ secrets.ANTHROPIC_API_KEY == '' }} # without a key, do what needs no model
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
      - uses: REPLACE_ME/skillkeeper@0000000000000000000000000000000000000000
        with:
          mode: publish
