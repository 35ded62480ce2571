name: Skillkeeper review

on:
  pull_request:
    paths: ["**/SKILL.md", "**/skills/**"]

permissions: {}

# A review that can spend takes turns with the other Skillkeeper workflows. The rest need not wait.
concurrency:
  group: >-
    ${{ github.event.pull_request.head.repo.full_name == github.repository
    && github.event.pull_request.user.login != 'dependabot[bot]'
    && !startsWith(github.head_ref, 'skillkeeper/')
    && 'skillkeeper' || format('skillkeeper-{0}', github.run_id) }}

jobs:
  # Forks and Dependabot get no secrets, so they get the checks that need no model.
  check:
    name: Check
    if: >-
      github.event.pull_request.head.repo.full_name != github.repository
      || github.event.pull_request.user.login == 'dependabot[bot]'
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          lfs: true
      - uses: REPLACE_ME/skillkeeper@0000000000000000000000000000000000000000
        with:
          mode: evolve
          task: check

  # Says whether there is a model key, so that no job with the write token need see it.
  # Skillkeeper's own proposals are already measured.
  key:
    name: Key
    if: >-
      github.event.pull_request.head.repo.full_name == github.repository
      && github.event.pull_request.user.login != 'dependabot[bot]'
      && !startsWith(github.head_ref, 'skillkeeper/')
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
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      - uses: REPLACE_ME/skillkeeper@0000000000000000000000000000000000000000
        with:
          mode: probe
          task: review
          keyless: ${{ needs.key.outputs.keyless }}

  # Has the model key, and can only read the repository.
  evolve:
    name: Compare
    needs: [key, probe]
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: read
      pull-requests: read # reviews and commands
      issues: read # comments
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          lfs: true
      - uses: REPLACE_ME/skillkeeper@0000000000000000000000000000000000000000
        with:
          mode: evolve
          task: review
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
