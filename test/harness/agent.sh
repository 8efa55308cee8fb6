#!/bin/sh
# Work for the stand-in agent: runs a real client for a turn, says that the turn has ended, and waits for a follow-up.

claude() {
  # shellcheck disable=SC2086
  "$CLIENT" -p "$1" ${resume:+--continue} --dangerously-skip-permissions --model claude-sonnet-4-5 \
    --mcp-config '{"mcpServers":{"tracker":{"command":"/opt/tracker.sh"}}}'
}

codex() {
  # shellcheck disable=SC2086
  "$CLIENT" exec ${resume:+resume --last} --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox \
    -c model_provider=stand_in \
    -c "model_providers.stand_in={name='stand-in',base_url='$MODEL_URL/v1',env_key='MODEL_KEY',wire_api='responses'}" \
    -c check_for_update_on_startup=false -c analytics.enabled=false -c feedback.enabled=false \
    -c 'otel.metrics_exporter="none"' -c features.plugins=false -c features.apps=false \
    -c 'mcp_servers.tracker={command="/opt/tracker.sh",required=true}' "$1"
}

export HOME=/tmp/home SHELL=/bin/bash ANTHROPIC_BASE_URL="$MODEL_URL" ANTHROPIC_API_KEY="$MODEL_KEY"
export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_TELEMETRY=1 DISABLE_ERROR_REPORTING=1 DISABLE_AUTOUPDATER=1
mkdir -p "$HOME" && mkfifo /tmp/follow-up
prompt='Do the task.' resume=
while [ -n "$prompt" ]; do
  "$HARNESS" "$prompt" </dev/null
  post stand-in/signal "exit $?"
  read -r prompt </tmp/follow-up
  resume=yes
done
