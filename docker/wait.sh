#!/bin/sh
# A sandbox's command: waits for one script and runs it. Errors are hidden, since bash quotes the script in them.
# Until the script has claimed the sandbox, any exit says "never launched": 214 after SIGTERM, and otherwise 213.
exec 3>&2 2>/dev/null
trap 'exit 213' EXIT
trap 'trap - EXIT; exit 214' TERM
__oz_nl='
'

# Races claim.sh for one file, so that a sandbox is either launched or discarded, and never both.
__oz_claim() {
  set -C
  echo "$1" >"${__oz_tmp:-/dev/shm}/.claim" || exit
  trap - EXIT TERM
  echo "oz-runtime launched $*"
}

# Finds an env that can set, from carrier variables, the names that a shell cannot export.
__oz_find_env() {
  __oz_env=$(command -v env) && "$__oz_env" -S -- >/dev/null || __oz_env=
}

# An empty line comes first, because only a builtin can be interrupted while it waits. The script is left to head,
# as read takes a system call for each byte. It is one { ...; } group, so no part of it runs unless all of it came.
read -r __oz_script || exit
if command -v head >/dev/null; then __oz_script=$(head -n 1); else IFS= read -r __oz_script; fi
eval "$__oz_script"
