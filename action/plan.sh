# Refuses bad inputs before anything is downloaded, and tells the later steps what to do.
set -euo pipefail

# No message repeats an input, which could hold a workflow command.
refuse() {
  echo "::error title=Skillkeeper::$1"
  exit 2
}

[[ $(uname -sm) == "Linux x86_64" ]] || refuse "The Action is locked for Linux on x64. Use runs-on: ubuntu-24.04."
[[ $INPUT_KEYLESS =~ ^(true|false)$ ]] || refuse "Set keyless to true or false."
[[ $INPUT_ROUNDS =~ ^[1-9][0-9]{0,3}$ ]] || refuse "Set rounds to a whole number from 1 to 9999."
[[ $INPUT_SHARD =~ ^([1-9][0-9]{0,3})/([1-9][0-9]{0,3})$ ]] && ((BASH_REMATCH[1] <= BASH_REMATCH[2])) ||
  refuse "Set shard to I/N, with I from 1 to N."

case "$INPUT_MODE" in
  publish) task=publish ;;
  evolve)
    task=$INPUT_TASK
    [[ $task =~ ^(improve|commands|review|check)$ ]] || refuse "Set task to improve, commands, review or check."
    ;;
  *) refuse "Set mode to evolve or publish." ;;
esac

if [[ $task =~ ^(review|check)$ && $GITHUB_EVENT_NAME != pull_request ]]; then
  refuse "The tasks review and check need the pull_request trigger."
fi

results=$(mktemp -d "$RUNNER_TEMP/skillkeeper-results-XXXXXXXX")
{
  echo "task=$task"
  echo "results=$results"
  if [[ $task =~ ^(publish|check)$ || $INPUT_KEYLESS == true ]]; then
    echo "lock=light"
  else
    echo "lock=full"
  fi
  if [[ ! $task =~ ^(publish|check)$ ]]; then
    # The folder's random name keeps shards and repeated attempts apart.
    echo "artifact=${results##*/}"
  fi
  # A keyless review runs nothing.
  if [[ $task =~ ^(improve|commands)$ || ($task == review && $INPUT_KEYLESS == false) ]]; then
    echo "environments=${SKILLKEEPER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/skillkeeper}/environments"
    echo "environments-key=skillkeeper-environments-${INPUT_SHARD/\//-of-}-"
    { command -v node && command -v npm; } >/dev/null || echo "node=missing"
  fi
  # Other runs execute what is saved, so no run that a pull request or a comment started may save.
  if [[ $task == improve && $GITHUB_EVENT_NAME =~ ^(schedule|workflow_dispatch|push)$ ]]; then
    echo "saves=true"
  fi
} >>"$GITHUB_OUTPUT"
