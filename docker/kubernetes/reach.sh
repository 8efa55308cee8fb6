#!/bin/sh
# For `oz-runtime doctor`: prints "reached" or "blocked" for port $2 of $1. A policy may come into force a moment late.
for pause in 0 1 2; do
  /bin/busybox sleep "$pause"
  /bin/busybox nc -w 3 "$1" "$2" </dev/null >/dev/null || { echo blocked && exit; }
done
echo reached
