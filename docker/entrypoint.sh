#!/bin/sh
# The `oz-runtime` command of the runtime's own image. Started as root, it becomes the user oz at once, in the group
# that owns Docker's socket. That group's id differs from host to host, so no image or Compose file can know it.
set -eu

if [ "$(id -u)" -eq 0 ]; then
  socket=/var/run/docker.sock
  groups=--clear-groups
  [ ! -S "$socket" ] || groups=--groups=$(stat -c %g "$socket")
  exec env HOME=/data setpriv --reuid=oz --regid=oz "$groups" --inh-caps=-all "$0" "$@"
fi

[ "${1:-}" != --health-check ] || exec node /app/dist/cli/health-check.js
exec node /app/dist/cli/main.js "$@"
