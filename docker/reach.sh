#!/bin/sh
# For `oz-runtime doctor`: prints "reached" if port $2 of $1 takes connections. A policy may come into force a moment late.
for pause in 0 1 2; do
  /bin/busybox sleep "$pause"
  /bin/busybox nc -w 3 "$1" "$2" </dev/null >/dev/null || exit
done
echo reached
