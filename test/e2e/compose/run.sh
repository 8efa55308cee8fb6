#!/usr/bin/env bash
# Builds the real Dockerfile and brings compose.yaml up on a private engine, with the Node that is on the PATH.
set -euo pipefail
cd "$(dirname "$0")/../../.."

((EUID == 0)) || { echo 'This needs root on Debian or Ubuntu, for an engine and a firewall of its own.' >&2 && exit 69; }
cache=${XDG_CACHE_HOME:-$HOME/.cache}/oz-runtime-tests
mkdir -p "$cache"

find_compose() {
  local candidate
  for candidate in "${COMPOSE:-}" /usr/{local/,}{libexec,lib}/docker/cli-plugins/docker-compose \
    "$(command -v docker-compose)" "$cache/compose/bin/docker-compose"; do
    # Version 1 is another program, which cannot read this file.
    if [[ -x $candidate && $("$candidate" version --short) != 1.* ]]; then echo "$candidate" && return; fi
  done
  return 1
}

if ! find_compose >/dev/null && command -v micromamba >/dev/null; then
  echo 'Installing Docker Compose'
  micromamba create -qy -p "$cache/compose" -c conda-forge docker-compose
fi
COMPOSE=$(find_compose) || { echo 'Install Docker Compose 2 or later, or set COMPOSE to its path.' >&2 && exit 69; }
BASE_TAR=$(test/e2e/compose/base-image.sh "$cache")
export COMPOSE BASE_TAR
TAP_TIMEOUT=1800 exec node test/e2e/compose/compose.test.js
