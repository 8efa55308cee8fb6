#!/bin/sh
# A reporter's one exec. Each line is "ID SCRIPT": the script runs with a fresh HOME, and "ID STATUS" is the answer.
exec 2>/dev/null
__oz_nl='
'

# The Oz CLI of an /agent image, or else the one on PATH.
__oz_cli=oz
for __oz_path in oz-dev/oz-dev oz-preview/oz-preview oz/oz oz-stable/oz; do
  [ ! -x "/opt/warpdotdev/$__oz_path" ] || __oz_cli=/opt/warpdotdev/$__oz_path
done

__oz_run() {
  __oz_home=${__oz_tmp:-/dev/shm}/home.$$.$1
  mkdir -m 700 "$__oz_home" && (export HOME="$__oz_home" && eval "$2") >/dev/null
  echo "$1 $?"
  rm -rf "$__oz_home"
}

echo ready
while IFS= read -r __oz_line; do
  # The outer subshell hands the job to init, so that this shell keeps no record of it.
  (__oz_run "${__oz_line%% *}" "${__oz_line#* }" </dev/null &)
done
