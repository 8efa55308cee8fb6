#!/bin/sh
# Checks that the image has what a build needs, and leaves a file by which later steps tell what the build has added.
# Its time marks the start of the build, and it lists the processes that were already there.
for program in git find xargs grep cat rm wc; do
  command -v "$program" >/dev/null || { echo "The image has no $program." && exit 1; }
done
marker=${__oz_tmp:-/dev/shm}/.prebuild
echo /proc/[0-9]* >"$marker" || exit
find . -prune -cnewer "$marker" >/dev/null || { echo "The image's find has no -cnewer." && exit 1; }
