# Installs the locked wheels, then Skillkeeper, built by the locked backend. Nothing unhashed is fetched.
set -euo pipefail

# In the workspace, uv would obey a uv.toml from the repository or a pull request.
cd "$GITHUB_ACTION_PATH"
venv=$RUNNER_TEMP/skillkeeper/venv

install_locked() {
  uv pip install --quiet --python "$venv" --require-hashes --only-binary :all: --no-deps "$@"
}

uv venv --quiet --clear --no-project --python 3.11 "$venv"
install_locked -r "action/locks/$LOCK.txt"
uv pip install --quiet --python "$venv" --no-cache --no-index --no-deps --no-build-isolation .

if [[ $LOCK == full ]]; then
  needs_local=$("$venv/bin/python" -I action/needs_local.py "$GITHUB_WORKSPACE")
  if [[ $needs_local == true ]]; then
    install_locked --torch-backend cpu -r action/locks/local.txt
  fi
fi

# The probe's dry run needs litellm's list of prices. Its code stays out of the job with the write token.
if [[ ${TASK:-} == probe ]]; then
  wheel=$RUNNER_TEMP/skillkeeper/litellm
  awk '/^[^ ]/ { wanted = /^litellm==/ } wanted' action/locks/full.txt | install_locked --target "$wheel" -r -
  (cd "$wheel" && cp --parents litellm-*.dist-info/METADATA litellm/model_prices_*.json "$venv"/lib/python3.11/site-packages)
fi
