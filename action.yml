name: Skillkeeper
description: Finds what is wrong with a skill, proves a fix, and opens a pull request.
branding:
  icon: git-pull-request
  color: green

inputs:
  mode:
    description: >-
      `evolve` runs agents and only reads the repository. `publish` writes what the `evolve` jobs of this run
      found. `probe` first sets aside what they may spend, and takes their `task`, `keyless`, `skills` and
      `rounds`. `relay` starts the workflow on the default branch
      for a maintainer's command. `keep` stops GitHub from dropping saved replies. Give each its own job.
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
    description: Read-only for `evolve`. For `publish` and `probe`, a token that can write, such as an App's.
    default: ${{ github.token }}
  cache-secret:
    description: >-
      Encrypts the replies and rollouts that are saved for the next run. Empty means the model keys under `env:`.
    default: ""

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
        HAS_TOKEN: ${{ inputs.github-token != '' }}
        PULL_NUMBER: ${{ github.event.pull_request.number }}

    - name: Start the workflow on the default branch
      if: inputs.mode == 'relay'
      shell: bash
      run: python3 -I "$GITHUB_ACTION_PATH/action/relay.py"
      env:
        GITHUB_TOKEN: ${{ inputs.github-token }}

    # A job that ran agents could have written to the cache, so the job with the write token reads none.
    - name: Set up uv
      if: steps.plan.outputs.lock != ''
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
      if: steps.plan.outputs.lock != ''
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
      env:
        LOCK: ${{ steps.plan.outputs.lock }}
        TASK: ${{ steps.plan.outputs.task }}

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
        key: skillkeeper-hub-${{ hashFiles('skillkeeper.toml') }}

    - name: Restore this job's replies and rollouts
      if: steps.plan.outputs.paid != ''
      uses: actions/cache/restore@668228422ae6a00e4ad889ee87cd7109ec5666a7 # v5.0.4
      with:
        path: ${{ steps.plan.outputs.paid }}
        key: ${{ steps.plan.outputs.paid-own }}
        restore-keys: |
          ${{ steps.plan.outputs.paid-own }}
          ${{ steps.plan.outputs.paid-task }}

    - name: Decrypt this job's replies and rollouts
      if: steps.plan.outputs.paid != '' && inputs.mode == 'evolve'
      shell: bash
      run: '"$RUNNER_TEMP/skillkeeper/venv/bin/python" -I "$GITHUB_ACTION_PATH/action/paid.py" unpack "$PAID"'
      env:
        PAID: ${{ steps.plan.outputs.paid }}
        SCOPE: ${{ steps.plan.outputs.paid-scope }}
        CACHE_SECRET: ${{ inputs.cache-secret }}

    - name: Restore the other workflow's replies and rollouts
      if: steps.plan.outputs.paid != ''
      uses: actions/cache/restore@668228422ae6a00e4ad889ee87cd7109ec5666a7 # v5.0.4
      with:
        path: ${{ steps.plan.outputs.paid }}
        key: ${{ steps.plan.outputs.paid-other }}
        restore-keys: ${{ steps.plan.outputs.paid-other }}

    - name: Decrypt the other workflow's replies and rollouts
      if: steps.plan.outputs.paid != '' && inputs.mode == 'evolve'
      shell: bash
      run: '"$RUNNER_TEMP/skillkeeper/venv/bin/python" -I "$GITHUB_ACTION_PATH/action/paid.py" unpack "$PAID"'
      env:
        PAID: ${{ steps.plan.outputs.paid }}
        SCOPE: ${{ steps.plan.outputs.paid-scope }}
        CACHE_SECRET: ${{ inputs.cache-secret }}

    - name: Collect the results
      if: inputs.mode == 'publish'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: skillkeeper-results-*
        path: ${{ steps.plan.outputs.results }}

    # With `exec`, the signal that cancels a job reaches Skillkeeper, which then records what it spent.
    - name: Run Skillkeeper
      id: run
      if: steps.plan.outputs.lock != ''
      shell: bash
      run: exec "$RUNNER_TEMP/skillkeeper/venv/bin/python" -I "$GITHUB_ACTION_PATH/action/run.py"
      env:
        TASK: ${{ steps.plan.outputs.task }}
        RESULTS: ${{ steps.plan.outputs.results }}
        SKILLKEEPER_RUN: ${{ steps.plan.outputs.run }}
        INPUT_TASK: ${{ inputs.task }}
        INPUT_KEYLESS: ${{ inputs.keyless }}
        INPUT_SKILLS: ${{ inputs.skills }}
        INPUT_ROUNDS: ${{ inputs.rounds }}
        INPUT_SHARD: ${{ inputs.shard }}
        PULL_NUMBER: ${{ github.event.pull_request.number }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        HF_HUB_CACHE: ${{ runner.temp }}/skillkeeper/models

    # After a cancellation or a timeout there are five minutes, so the record of spend goes first.
    - name: Hand over the results
      id: handed
      if: always() && steps.plan.outputs.artifact != ''
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.plan.outputs.artifact }}
        path: ${{ steps.plan.outputs.results }}
        if-no-files-found: ignore
        retention-days: 14

    - name: Hand over the results again
      if: always() && steps.handed.outcome == 'failure'
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.plan.outputs.artifact }}-again
        path: ${{ steps.plan.outputs.results }}
        if-no-files-found: ignore
        retention-days: 14

    # A job that never got as far as Skillkeeper would hide the last good entry behind a poorer one.
    - name: Encrypt the replies and rollouts
      id: packed
      if: always() && steps.plan.outputs.paid-key != '' && steps.run.outcome != 'skipped'
      shell: bash
      run: '"$RUNNER_TEMP/skillkeeper/venv/bin/python" -I "$GITHUB_ACTION_PATH/action/paid.py" pack "$PAID"'
      env:
        PAID: ${{ steps.plan.outputs.paid }}
        SCOPE: ${{ steps.plan.outputs.paid-scope }}
        CACHE_SECRET: ${{ inputs.cache-secret }}

    - name: Save the replies and rollouts
      if: always() && steps.packed.outputs.packed == 'true'
      uses: actions/cache/save@668228422ae6a00e4ad889ee87cd7109ec5666a7 # v5.0.4
      with:
        path: ${{ steps.plan.outputs.paid }}
        key: ${{ steps.plan.outputs.paid-key }}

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
