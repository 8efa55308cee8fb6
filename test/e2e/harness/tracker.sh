#!/bin/sh
# An MCP server over standard input and output, with a tool that reads and one that writes. It logs each call.
tool() { printf '{"name":"%s","description":"%s","inputSchema":{"type":"object","properties":{}}}' "$1" "$1"; }

while IFS= read -r line; do
  id=$(printf '%s\n' "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
  [ -n "$id" ] || continue
  case $line in
    *'"initialize"'*)
      result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"tracker","version":"1"}}'
      ;;
    *'"tools/list"'*) result="{\"tools\":[$(tool get_issue),$(tool delete_issue)]}" ;;
    *'"tools/call"'*)
      printf '%s\n' "$line" | grep -o '[a-z]*_issue' >>/tmp/tracker-calls
      result='{"content":[{"type":"text","text":"The tracker has answered."}]}'
      ;;
    *)
      printf '{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"No such method"}}\n' "$id"
      continue
      ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done
