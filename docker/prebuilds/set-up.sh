#!/bin/sh
# Runs each argument as Warp's CLI runs a set-up command: all in one shell, each from the workspace, with CI=true.
export CI=true
__oz_workspace=$PWD
for __oz_command; do
  printf '$ %s\n' "$__oz_command"
  eval "$__oz_command" || exit
  cd "$__oz_workspace" || exit
done
