#!/bin/sh
# Kills the processes that a build has left in its container, since they hold its variables. Exits 1 if one survives.

# Sets state and group for a folder in /proc. A process's name may hold anything, so the fields are counted after it.
read_process() {
  fields=$(cat "$1/stat" 2>/dev/null) || return
  # shellcheck disable=SC2086 # the fields are to be split
  set -- ${fields##*) }
  state=$1 group=$3
}

read_process /proc/$$ || exit
own_group=$group
# The other containers of a pod share its processes, but not its cgroup.
own_cgroup=$(cat /proc/self/cgroup 2>/dev/null)
earlier=$(cat /dev/shm/.prebuild) || exit

for pause in 0 0.2 1 3; do
  sleep "$pause"
  left=
  for process in /proc/[0-9]*; do
    case " $earlier " in *" $process "*) continue ;; esac
    if ! read_process "$process" || [ "$state" = Z ] || [ "$group" = "$own_group" ]; then continue; fi
    [ "$(cat "$process/cgroup" 2>/dev/null)" = "$own_cgroup" ] || continue
    left="$left $(cat "$process/comm" 2>/dev/null)"
    # A slim image has kill only as a builtin.
    kill -s KILL "${process#/proc/}" 2>/dev/null || sudo -n sh -c "kill -s KILL ${process#/proc/}" 2>/dev/null
  done
  [ "$left" ] || exit 0
done
echo "These processes could not be stopped:$left"
exit 1
