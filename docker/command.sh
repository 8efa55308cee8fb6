#!/bin/sh
# Runs one script, sent as a line, and then prints "$1 STATUS". When the input ends, because the command has timed out
# or the runtime has died, all that it started is killed.
exec 2>/dev/null 4<&0
__oz_nl='
'
if command -v head >/dev/null; then __oz_script=$(head -n 1); else IFS= read -r __oz_script; fi
{
  read -r _ <&4
  kill -s KILL -- "-$$"
} >/dev/null &
(eval "${__oz_script:-exit 127}") </dev/null 4<&-
printf '%s %s\n' "$1" "$?"
wait
