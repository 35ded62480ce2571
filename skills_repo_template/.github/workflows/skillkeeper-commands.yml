name: Skillkeeper commands

# Anyone can comment. That is safe here: only the default branch is checked out, no step is given the
# comment's text, and Skillkeeper asks GitHub whether the author has write access before it obeys.
on:
  issue_comment: # zizmor: ignore[dangerous-triggers]
    types: [created]

permissions: {}

# Commands take turns with the other Skillkeeper workflows. Other comments must not displace a waiting run.
concurrency:
  group: >-
    ${{ github.event.issue.pull_request && contains(github.event.comment.body, '/skillkeeper')
    && github.event.comment.user.type != 'Bot'
    && 'skillkeeper' || format('skillkeeper-{0}', github.run_id) }}

jobs:
  # Has the model key, and can only read the repository. It answers every open command, not only this one.
  evolve:
    name: Evolve
    if: >-
      github.event.issue.pull_request && contains(github.event.comment.body, '/skillkeeper')
      && github.event.comment.user.type != 'Bot'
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
      - uses: REPLACE_ME/skillkeeper@0000000000000000000000000000000000000000
        with:
          mode: evolve
          task: commands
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
