#!/bin/sh
# The worker's cancel command: asks OZ_CANCEL_URL to cancel OZ_RUN_ID and OZ_EXECUTION_ID.
# Exits 0 once the runtime has that on disk, 1 if it refused or stayed away, and 2 if the set-up is wrong.
case $0 in */*) folder=${0%/*} ;; *) folder=. ;; esac
# shellcheck source=deploy/worker/post.sh
. "$folder/post.sh"

# An execution's id is opaque, so it may hold any character.
json_string() {
  printf '"'
  for byte in $(printf %s "$1" | od -An -v -to1); do
    case $byte in
      0[0-3]? | 042 | 134) printf '\\u%04x' "0$byte" ;;
      *) printf %b "\\0$byte" ;;
    esac
  done
  printf '"'
}

run=$(json_string "${OZ_RUN_ID:-${WARP_RUN_ID:-}}")
execution=$(json_string "${OZ_EXECUTION_ID:-${WARP_EXECUTION_ID:-}}")
# The worker waits 10 s.
post OZ_CANCEL_URL "${OZ_CANCEL_URL:-}" 8 "{\"run_id\":$run,\"execution_id\":$execution}"
