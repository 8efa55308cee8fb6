#!/bin/sh
# Keeps one sandbox of the host engine: runs its command, copies its output, signals it and records its exit.
# It starts in the sandbox's folder, as the leader of a new session. src/engine/host/sandbox.ts is the other end.

# A signal that few programs handle. It ends what the command left behind, and spares the parts that ignore it.
SWEEP=VTALRM

# Copies input to files named "$1.OFFSET", of about 32 MiB each, and keeps the last four.
# Given only bs, dd passes on each read at once. A pipe, unlike a file, survives the command's `>/dev/stdout`.
copy() {
  umask 077
  stream=$1 offset=0 size=0
  set --
  while [ -d workspace ]; do
    # On a full disk some output is lost, but the command goes on.
    dd bs=65536 count=256 >>"$stream.$offset" || { sleep 1 && continue; }
    before=$size
    size=$(($(wc -c <"$stream.$offset")))
    [ "$size" -gt "$before" ] || return
    [ "$size" -ge 33554432 ] || continue
    set -- "$@" "$stream.$offset"
    offset=$((offset + size)) size=0
    [ $# -lt 4 ] || { rm -f "$1" && shift; }
  done
  exec cat >/dev/null
}

# Signals are sent from here, where the command's pid is known to be current, and even if the server dies meanwhile.
obey() {
  while read -r order; do
    [ "$order" != END ] || kill -s KILL 0
    read -r target <pid || continue
    true >signalled
    kill -s "$order" "$target"
  done
}

hash dd rm sleep wc && mkfifo -m 600 alive orders out err || exit
exec 2>/dev/null 4<>orders
# Inherited, and not set by each part for itself, since a quick command can end before they have begun.
trap '' HUP TERM "$SWEEP"
obey <&4 >/dev/null &
copy stdout <out >/dev/null 4>&- &
stdout=$!
copy stderr <err >/dev/null 4>&- &
stderr=$!
trap - "$SWEEP"

# Only this shell holds `alive` open, so the kernel tells whether it lives, whatever becomes of its pid.
exec 4>&- 5<>alive
# A machine that shuts down signals every process, after which the CLI may exit 0.
trap 'true >signalled' HUP INT TERM

# In the foreground, because a background command would inherit SIGINT and SIGQUIT as ignored.
__oz_keeper=1 /bin/sh -c 'exec 3>&1 >out 2>err 5>&-; echo $$ >pid && cd workspace && echo ready >&3 && exec "$@" 3>&-' sh "$@"
status=$?
true >pid
echo "$status" >exit-code

# The copies end when nothing holds their pipes. A process that still does gets two seconds.
trap '' HUP INT TERM "$SWEEP"
kill -s "$SWEEP" 0
(sleep 2 && kill -s KILL 0) 5>&- &
wait "$stdout" "$stderr"
kill -s KILL 0
