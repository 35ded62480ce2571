name: Skillkeeper
description: Finds what is wrong with a skill, proves a fix, and opens a pull request.
branding:
  icon: git-pull-request
  color: green

inputs:
  mode:
    description: >-
      `evolve` runs agents and only reads the repository. `publish` writes what the `evolve` jobs of this run
      found. Give each its own job.
    required: true
  task:
    description: >-
      What an `evolve` job does: `improve` skills, answer `commands` in comments, `review` a pull request, or
      `check` one without a model.
    default: improve
  keyless:
    description: >-
      `true` finds and fixes only what needs no model, so the job needs no model key and installs less.
    default: "false"
  skills:
    description: Names or folders, quoted as in a shell. Empty means all.
    default: ""
  rounds:
    description: Rounds for each skill since it last changed.
    default: "1"
  shard:
    description: "`I/N`: this is job I of N, which share the skills and the budgets."
    default: 1/1
  github-token:
    description: Read-only for `evolve`. For `publish`, a token that can write, such as an App's.
    default: ${{ github.token }}

outputs:
  proposals:
    description: How many skills have a proposal, after `improve` or `commands`.
    value: ${{ steps.run.outputs.proposals }}
  usd:
    description: What the job spent, after `improve` or `commands`.
    value: ${{ steps.run.outputs.usd }}
  pull-requests:
    description: A JSON list of `{branch, status, url}`, after `publish`.
    value: ${{ steps.run.outputs.pull-requests }}
  dashboard:
    description: The dashboard issue's URL, after `publish`.
    value: ${{ steps.run.outputs.dashboard }}

runs:
  using: composite
  steps:
    - name: Check the inputs
      id: plan
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/plan.sh"
      env:
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_TASK: ${{ inputs.task }}
        INPUT_KEYLESS: ${{ inputs.keyless }}
        INPUT_ROUNDS: ${{ inputs.rounds }}
        INPUT_SHARD: ${{ inputs.shard }}

    # A job that ran agents could have written to the cache, so the job with the write token reads none.
    - name: Set up uv
      uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
      with:
        version: 0.12.4 # one whose checksum this setup-uv knows
        working-directory: ${{ github.action_path }}
        enable-cache: ${{ inputs.mode == 'evolve' }}
        cache-dependency-glob: action/locks/${{ steps.plan.outputs.lock }}.txt
        cache-suffix: skillkeeper
        add-problem-matchers: false
        github-token: ""

    - name: Install Skillkeeper
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
      env:
        LOCK: ${{ steps.plan.outputs.lock }}

    - name: Set up the sandbox
      if: steps.plan.outputs.environments != ''
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/sandbox.sh"

    - name: Set up Node.js
      if: steps.plan.outputs.node == 'missing'
      uses: actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0
      with:
        node-version: 24
        package-manager-cache: false

    - name: Restore the skills' packages
      id: restored
      if: steps.plan.outputs.environments != ''
      uses: actions/cache/restore@668228422ae6a00e4ad889ee87cd7109ec5666a7 # v5.0.4
      with:
        path: ${{ steps.plan.outputs.environments }}
        key: ${{ steps.plan.outputs.environments-key }}
        restore-keys: skillkeeper-environments-

    - name: Cache the embedder
      if: steps.plan.outputs.lock == 'full' && steps.plan.outputs.task != 'review'
      uses: actions/cache@668228422ae6a00e4ad889ee87cd7109ec5666a7 # v5.0.4
      with:
        path: ${{ runner.temp }}/skillkeeper/models
        key: skillkeeper-models-${{ hashFiles('skillkeeper.toml') }}

    - name: Collect the results
      if: inputs.mode == 'publish'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: skillkeeper-results-*
        path: ${{ steps.plan.outputs.results }}

    # With `exec`, the signal that cancels a job reaches Skillkeeper, which then records what it spent.
    - name: Run Skillkeeper
      id: run
      shell: bash
      run: exec "$RUNNER_TEMP/skillkeeper/venv/bin/python" -I "$GITHUB_ACTION_PATH/action/run.py"
      env:
        TASK: ${{ steps.plan.outputs.task }}
        RESULTS: ${{ steps.plan.outputs.results }}
        INPUT_KEYLESS: ${{ inputs.keyless }}
        INPUT_SKILLS: ${{ inputs.skills }}
        INPUT_ROUNDS: ${{ inputs.rounds }}
        INPUT_SHARD: ${{ inputs.shard }}
        PULL_NUMBER: ${{ github.event.pull_request.number }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        HF_HUB_CACHE: ${{ runner.temp }}/skillkeeper/models

    - name: Hand over the results
      if: always() && steps.plan.outputs.artifact != ''
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.plan.outputs.artifact }}
        path: ${{ steps.plan.outputs.results }}
        if-no-files-found: ignore
        retention-days: 14

    # A cache entry cannot be changed, so each set of packages gets a key of its own.
    - name: Name the skills' packages
      id: installed
      if: ${{ !cancelled() && steps.plan.outputs.saves == 'true' }}
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/cache_key.sh"
      env:
        ENVIRONMENTS: ${{ steps.plan.outputs.environments }}
        PREFIX: ${{ steps.plan.outputs.environments-key }}

    - name: Save the skills' packages
      if: >-
        !cancelled() && steps.installed.outputs.key != ''
        && steps.installed.outputs.key != steps.restored.outputs.cache-matched-key
      uses: actions/cache/save@668228422ae6a00e4ad889ee87cd7109ec5666a7 # v5.0.4
      with:
        path: ${{ steps.plan.outputs.environments }}
        key: ${{ steps.installed.outputs.key }}
