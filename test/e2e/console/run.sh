#!/usr/bin/env bash
# Runs the console's checks in Chromium, against the real server and engine.
#
#   run.sh [FILE...]    by default, every test/e2e/console/*.test.js
#
# CHROMIUM names the browser if it is not `chromium` on the PATH. With SCREENSHOTS set to a folder, each
# state that is checked for accessibility is also saved there, in light, in dark and at a phone's size.
set -euo pipefail
cd "$(dirname "$0")/../../.."

if [[ -z ${CHROMIUM:-} ]] && ! command -v chromium >/dev/null; then
  if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
    echo 'These checks need Chromium. Install it, or set CHROMIUM to its path.' >&2
    exit 69
  fi
  echo 'Installing chromium'
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null
fi
CHROMIUM=$(command -v "${CHROMIUM:-chromium}")
export CHROMIUM

node scripts/build-console.js
(($# > 0)) || set -- test/e2e/console/*.test.js
exec scripts/with-docker.sh node_modules/.bin/tap --jobs=1 --timeout=600 "$@"
