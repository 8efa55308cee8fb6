#!/bin/sh
# Carries hooks' requests to the runtime as "NAME BASE64", and takes "NAME ANSWER" back. One exec holds it open.
exec 2>/dev/null
umask 0
gate=${__oz_tmp:-/dev/shm}/gate
# A new bell, so that a relay which the last runtime left behind hears nothing.
mkdir -p "$gate" && cd "$gate" && rm -f "bell.$$" && mkfifo "bell.$$" && exec 3<>"bell.$$" && mv -f "bell.$$" bell || exit 1

# A hook with no room for its request sends it through a FIFO, and ends it with a dot. Each relay makes its own FIFO,
# so that a restart cannot split one request between two readers.
fetch() {
  mkfifo "$1/to.$$" && echo "send to.$$" 1<>"$1/answer" && request=$(timeout 10 cat "$1/to.$$") || return 0
  case $request in *.) printf '%s %s\n' "$1" "${request%.}" ;; esac
}

# A name ends in its hook's process id. A hook that was killed leaves its request behind.
send() {
  [ -f "$1/ready" ] && [ -d "/proc/${1##*.}" ] || return 0
  [ -f "$1/request" ] || { fetch "$1" && return; }
  printf '%s ' "$1"
  base64 -w0 <"$1/request"
  echo
}

{
  for name in r.*; do send "$name"; done
  while read -r name <&3; do send "$name"; done
} &

while IFS= read -r line; do
  [ ! -p "${line%% *}/answer" ] || printf '%s\n' "${line#* }" 1<>"${line%% *}/answer"
done
kill $!
