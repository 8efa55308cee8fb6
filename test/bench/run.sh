#!/usr/bin/env bash
# Runs the benchmarks beside a real engine. Arguments name the ones to run; see bench.js.
set -euo pipefail
cd "$(dirname "$0")/../.."
exec scripts/with-docker.sh node test/bench/bench.js "$@"
