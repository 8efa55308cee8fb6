#!/bin/sh
# The worker's dispatch command: sends the payload on stdin, whole, to OZ_DISPATCH_URL.
# Exits 0 once the runtime has it on disk, 1 if it refused or stayed away, and 2 if the set-up is wrong.
case $0 in */*) folder=${0%/*} ;; *) folder=. ;; esac
# shellcheck source=deploy/worker/post.sh
. "$folder/post.sh"

# The worker waits 60 s.
post OZ_DISPATCH_URL "${OZ_DISPATCH_URL:-}" "${OZ_DISPATCH_TIMEOUT_SECS:-55}" "$(cat)"
