#!/bin/sh
# Sends the signal $1 to a pod's command, and prints "sent". However often it runs, it sends TERM only once.
read -r pid </dev/shm/.pid && kill -0 "$pid" || exit
if [ "$1" = KILL ] || (set -C && : >/dev/shm/.terminated); then kill -s "$1" "$pid"; fi
[ -e /dev/shm/.terminated ] && echo sent
