#!/bin/sh
# For the stand-in agent's work under a contract: it finishes as a harness would.
# With $hooks set it fires the gate's hook, as Claude Code does. Without, it learns of a refusal from a follow-up.

# hook EVENT MODE [MORE FIELDS]
hook() {
  [ -z "${hooks:-}" ] || printf '{"hook_event_name":"%s"%s}' "$1" "${3:-}" | /opt/oz-runtime/hook claude "$2"
}

# finish STATUS SUMMARY, which has no single quote. It fails if the gate refuses.
finish() {
  call=",\"tool_name\":\"Bash\",\"tool_input\":{\"command\":$(json_string "oz harness-support finish-task --status $1 --summary '$2'")}"
  printf '\n\033[1m$ finish-task --status %s\033[0m\n' "$1"
  hook PreToolUse decide "$call" 2>&1 || return
  "$OZ_CLI" harness-support finish-task --status "$1" --summary "$2"
  hook PostToolUse inform "$call,\"tool_response\":{\"stdout\":\"\"}"
}

await_follow_up() {
  until post stand-in/resume '' 2>/dev/null; do sleep 1; done
  echo 'A follow-up says that the contract is not met.'
}
