#!/usr/bin/env bash
# Proves the gate with the real Claude Code and Codex, in containers, against a stand-in model API.
#
#   run.sh [claude|codex]...    by default, both
#
# The clients (about 750 MB) are installed once, into the user's cache folder. CLAUDE_VERSION and CODEX_VERSION
# try other releases.
set -euo pipefail
cd "$(dirname "$0")/../../.."

claude=${CLAUDE_VERSION:-2.1.358}
codex=${CODEX_VERSION:-0.177.4}
export CLIENTS=${XDG_CACHE_HOME:-$HOME/.cache}/oz-runtime/harnesses-$claude-$codex

if [[ ! -e $CLIENTS/installed ]]; then
  echo "Installing Claude Code $claude and Codex $codex into $CLIENTS" >&2
  mkdir -p "$CLIENTS"
  npm install --prefix "$CLIENTS" --ignore-scripts --no-audit --no-fund \
    "@anthropic-ai/claude-code@$claude" "@openai/codex@$codex" >&2
  touch "$CLIENTS/installed"
fi

(($# > 0)) || set -- claude codex
export HARNESSES=$* TAP_TIMEOUT=1200
exec scripts/with-docker.sh node test/e2e/harness/gate.test.js
