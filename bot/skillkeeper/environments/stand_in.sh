#!/bin/bash
# Stands in for uv, pip, npm and their like in the offline sandbox, where a skill's packages are already installed.
# It is called by each of their names.

unavailable() {
  echo "[skillkeeper] \`$1\` is not available in the offline sandbox." >&2
  exit 127
}

done_already() {
  echo "[skillkeeper] Nothing is installed offline. The skill's own packages were installed beforehand."
  exit 0
}

# Passes over the options in front of a command, and runs it. `$valued` are those that take a value.
run() {
  while [[ $1 == -* ]]; do
    case $1 in
      -m | --module) shift; exec python -m "$@" ;;
      -s | --script) shift; exec python "$@" ;;
      -) exec python "$@" ;;
      --directory) cd "$2" || exit; shift ;;
      --directory=*) cd "${1#*=}" || exit ;;
      --call | -c) exec bash -c "$2" ;;
      *) [[ " $valued " == *" $1 "* ]] && shift ;;
    esac
    shift
  done
  [[ $1 == *.py ]] && exec python "$@"
  local name=$1 command
  [[ $name =~ ^(@?[^@=\<\>~\[]+) && ! -e $name ]] && name=${BASH_REMATCH[1]}
  command=$(command_of "$name")
  type -P "$command" > /dev/null || unavailable "$name"
  exec "$command" "${@:2}"
}

# A Node package's command need not have the package's name.
command_of() {
  if [[ -f $NODE_PATH/$1/package.json && ! -e $NODE_PATH/.bin/$1 ]]; then
    node -p 'const name = process.argv[1], short = name.split("/").pop();
      const { bin = short } = require(`${process.env.NODE_PATH}/${name}/package.json`);
      typeof bin == "string" || bin[short] ? short : Object.keys(bin)[0]' "$1"
  else
    echo "$1"
  fi
}

# The real npm can run a project's scripts, which needs no network.
real_npm() {
  local real
  real=$(type -aP npm | grep -vxF "$(type -P npm)" | head -n 1)
  [[ -n $real ]] || unavailable "$name $1"
  exec "$real" "$@"
}

name=${0##*/}
case $name in
  uv* | pip*) valued="--with -w --with-requirements --with-editable --from --spec --python -p --project --package --extra
    --group --env-file --index --index-url --extra-index-url --default-index --exclude-newer --prerelease" ;;
  *) valued="--package -p --registry --prefix --workspace -w" ;;
esac
valued=$(echo $valued)

case "$name $1 $2" in
  "uv tool run") run "${@:3}" ;;
  "uv run "* | "pipx run "* | "npm exec "* | "pnpm exec "* | "pnpm dlx "* | "yarn dlx "*) run "${@:2}" ;;
  uvx\ * | npx\ * | pnpx\ * | bunx\ *) run "$@" ;;
  "uv venv "*) [[ ${2:--} == -* ]] && set -- venv .venv; exec python -m venv --without-pip "$2" ;;
  "uv pip install" | "uv pip sync" | "uv add "* | "uv sync "* | "uv lock "* | "uv tool install" | "pipx install "*) done_already ;;
  pip*\ install\ * | npm\ install\ * | npm\ i\ * | npm\ ci\ * | *\ add\ * | pnpm\ i\ * | pnpm\ install\ * | yarn\ install\ * | "yarn  " | "yarn global add") done_already ;;
  "uv pip "*) exec python -m pip "${@:2}" ;;
  pip\ * | pip3\ *) exec python -m pip "$@" ;;
  npm\ * | pnpm\ run\ * | pnpm\ test\ * | yarn\ run\ * | yarn\ test\ *) real_npm "$@" ;;
  pnpm\ * | yarn\ *) run "$@" ;;
  *) unavailable "$name $1" ;;
esac
