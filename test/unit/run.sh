#!/usr/bin/env bash
# Runs the unit tests, which need no engine.
#
#   run.sh [FILE...]    by default, every test/unit/**/*.test.js
#
# A tap test is a plain program. Node's own runner starts the files, because tap's adds half a second to each.
set -euo pipefail
cd "$(dirname "$0")/../.."

(($# != 1)) || exec node --enable-source-maps "$1"
if (($# == 0)); then
  mapfile -t files < <(find test/unit -name '*.test.js' | sort)
  set -- "${files[@]}"
fi
exec node --enable-source-maps --test --test-concurrency=4 --test-reporter=dot "$@"
