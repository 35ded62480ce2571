# Gives the installed packages a cache key, or none if nothing is installed. A folder's name is its lock's hash.
set -euo pipefail

installed=$(ls "$ENVIRONMENTS/installed" 2>/dev/null) || true
if [[ -n $installed ]]; then
  # The week is part of it, so that the dates by which unused packages are pruned are saved too.
  echo "key=$PREFIX$(date -u +%G-%V)-$(sha256sum <<<"$installed" | cut -c -32)" >>"$GITHUB_OUTPUT"
fi
