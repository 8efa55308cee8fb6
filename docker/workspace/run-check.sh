#!/bin/sh
# run-check.sh FOLDER COMMAND: runs a check's command in a folder of the workspace.
if ! cd "./$1" 2>/dev/null; then
  printf 'oz-runtime: the check cannot start in %s, which is not a folder in the workspace.\n' "$1"
  exit 1
fi
exec /bin/sh -c "$2"
