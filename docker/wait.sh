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

# Runs the agent, passes signals on to it, and exits as it does. The CLI can exit 0 after SIGTERM, and an engine that
# shuts down keeps no record of having sent one, so this shell then exits 215.
__oz_run() {
  # The host engine's keeper records signals itself.
  [ -z "${__oz_keeper:-}" ] || { unset __oz_keeper && exec "$@" </dev/null 2>&3 3>&-; }
  case $1 in *=*) ;; *) [ -z "$__oz_reset" ] || set -- "$__oz_reset" --default-signal=INT,QUIT "$@" ;; esac
  (trap - INT QUIT && exec "$@" </dev/null 2>&3 3>&-) &
  __oz_agent=$!
  # An agent's `killall sh` must spare this shell.
  printf oz-runtime >|/proc/$$/comm
  for __oz_signal in HUP INT QUIT USR1 USR2; do
    # shellcheck disable=SC2064 # each trap names its own signal
    trap "__oz_woken=1; kill -s $__oz_signal $__oz_agent" "$__oz_signal"
  done
  trap '__oz_woken=1 __oz_terminated=1; kill -s TERM "$__oz_agent"' TERM
  __oz_woken=1
  while [ "$__oz_woken" ]; do
    __oz_woken=
    wait "$__oz_agent"
    __oz_status=$?
  done
  [ "$__oz_status" != 0 ] || [ -z "${__oz_terminated:-}" ] || exit 215
  exit "$__oz_status"
}

# A background command starts with SIGINT and SIGQUIT ignored. Bash can undo that itself, and dash needs GNU env.
__oz_reset=$(command -v env) && "$__oz_reset" --default-signal=INT >/dev/null || __oz_reset=

# An empty line comes first, because only a builtin can be interrupted while it waits. The script is left to head,
# as read takes a system call for each byte. It is one { ...; } group, so no part of it runs unless all of it came.
read -r __oz_script || exit
if command -v head >/dev/null; then __oz_script=$(head -n 1); else IFS= read -r __oz_script; fi
eval "$__oz_script"
