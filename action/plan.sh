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
[[ $HAS_TOKEN == true ]] ||
  refuse "github-token is empty. Check the name of the secret or output that it is set to, or leave it out."

case "$INPUT_MODE" in
  publish | probe | relay | keep) task=$INPUT_MODE ;;
  evolve)
    task=$INPUT_TASK
    [[ $task =~ ^(improve|commands|review|check)$ ]] || refuse "Set task to improve, commands, review or check."
    ;;
  *) refuse "Set mode to evolve, publish, probe, relay or keep." ;;
esac

if [[ $task =~ ^(review|check)$ && $GITHUB_EVENT_NAME != pull_request ]]; then
  refuse "The tasks review and check need the pull_request trigger."
fi
if [[ $task == relay && ! $GITHUB_EVENT_NAME =~ ^(issue_comment|pull_request_review(_comment)?)$ ]]; then
  refuse "The mode relay needs a comment or a review as its trigger."
fi

results=$(mktemp -d "$RUNNER_TEMP/skillkeeper-results-XXXXXXXX")
run=$GITHUB_RUN_ID-${GITHUB_RUN_ATTEMPT:-1}
shard=${INPUT_SHARD/\//-of-}
# Only people with write access can cause these events. Other runs use what they save.
[[ $GITHUB_EVENT_NAME =~ ^(schedule|workflow_dispatch|push)$ ]] && is_trusted=true || is_trusted=false
{
  echo "task=$task"
  echo "results=$results"
  echo "run=$run"
  if [[ $task =~ ^(relay|keep)$ ]]; then
    : # nothing is installed
  elif [[ $task =~ ^(publish|probe|check)$ || $INPUT_KEYLESS == true ]]; then
    echo "lock=light"
  else
    echo "lock=full"
  fi
  if [[ $task =~ ^(improve|commands|review)$ ]]; then
    # The folder's random name keeps shards and repeated attempts apart.
    echo "artifact=${results##*/}"
    # The results hold the spend so far at every moment, so whenever they arrive they settle the reservation.
    printf '{"at": "%(%Y-%m-%dT%H:%M:%S%z)T", "run": "%s", "shard": %d, "shards": %d}\n' \
      -1 "$run" "${INPUT_SHARD%/*}" "${INPUT_SHARD#*/}" >"$results/Settlement.${results##*-}.json"
  fi
  # A keyless review runs nothing.
  if [[ $task =~ ^(improve|commands)$ || ($task == review && $INPUT_KEYLESS == false) ]]; then
    echo "environments=${SKILLKEEPER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/skillkeeper}/environments"
    echo "environments-key=skillkeeper-environments-$shard-"
    { command -v node && command -v npm; } >/dev/null || echo "node=missing"
  fi
  if [[ $task == improve && $is_trusted == true ]]; then
    echo "saves=true"
  fi
  # Replies and rollouts. A job restores the latest that it saved itself, then the latest of the other workflow.
  if [[ $task =~ ^(improve|commands|review|keep)$ && $INPUT_KEYLESS == false ]]; then
    [[ $GITHUB_EVENT_NAME == pull_request ]] && scope=pull-$PULL_NUMBER || scope=base
    [[ $task =~ ^(improve|keep)$ ]] && own=improve other=commands || own=$task other=improve
    echo "paid=$RUNNER_TEMP/skillkeeper/paid"
    echo "paid-scope=$scope"
    echo "paid-own=skillkeeper-paid-$scope-$own-$shard-"
    echo "paid-task=skillkeeper-paid-$scope-$own-"
    echo "paid-other=skillkeeper-paid-base-$other-"
    # GitHub shows what a pull request's run saves only to later runs of that pull request.
    if [[ $task != keep && ($is_trusted == true || $scope != base) ]]; then
      echo "paid-key=skillkeeper-paid-$scope-$own-$shard-$GITHUB_RUN_ID-${results##*-}"
    fi
  fi
} >>"$GITHUB_OUTPUT"
