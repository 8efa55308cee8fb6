#!/bin/sh
# client.sh PROMPT [resume]: runs the real client. On a terminal it is interactive, as under Warp; else it takes one turn.
prompt=$1 resume=${2:-} headless=
[ -t 1 ] || headless=yes

claude() {
  cat >"$HOME/settings.json" <<JSON
{"skipDangerousModePermissionPrompt":true,"promptSuggestionEnabled":false,"disableAllHooks":true}
JSON
  [ -e "$HOME/.claude.json" ] || cat >"$HOME/.claude.json" <<JSON
{"hasCompletedOnboarding":true,"customApiKeyResponses":{"approved":["$MODEL_KEY"]},
 "projects":{"/workspace":{"hasTrustDialogAccepted":true}}}
JSON
  export ANTHROPIC_BASE_URL="$MODEL_URL" ANTHROPIC_API_KEY="$MODEL_KEY" CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
  export DISABLE_TELEMETRY=1 DISABLE_ERROR_REPORTING=1 DISABLE_AUTOUPDATER=1
  exec "$CLIENT" "$prompt" ${headless:+--print} ${resume:+--continue} --dangerously-skip-permissions \
    --settings "$HOME/settings.json" --mcp-config '{"mcpServers":{"tracker":{"command":"/opt/tracker.sh"}}}'
}

codex() {
  mkdir -p "$HOME/.codex" && cat >"$HOME/.codex/config.toml" <<TOML
model_provider = "stand_in"
model_providers.stand_in = { name = "stand-in", base_url = "$MODEL_URL/v1", env_key = "MODEL_KEY", wire_api = "responses" }
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = { plugins = false, apps = false, hooks = false }
projects."/workspace".trust_level = "trusted"
mcp_servers.tracker = { command = "/opt/tracker.sh", required = true }
TOML
  exec "$CLIENT" ${headless:+exec} ${resume:+resume --last} ${headless:+--skip-git-repo-check} \
    --dangerously-bypass-approvals-and-sandbox "$prompt"
}

# Both turn hooks off in the user's own settings, which must not turn off the gate's.
"$HARNESS"
