#!/bin/sh
# Work for the stand-in agent: runs a real client, and says whenever that has exited.
# What is written to /tmp/keyboard is typed at the client's terminal; with none, each line is a follow-up's prompt.
export HOME=/tmp/home SHELL=/bin/bash TERM=xterm-256color
mkdir -p "$HOME" && mkfifo /tmp/keyboard && exec 4<>/tmp/keyboard
prompt='Do the task.' resume=
while [ -n "$prompt" ]; do
  if [ -n "$ON_TERMINAL" ]; then
    /usr/bin/script -qec "stty cols 120 rows 40; exec /opt/client.sh '$prompt'" /dev/null <&4
  else
    /opt/client.sh "$prompt" "$resume" </dev/null
  fi
  post stand-in/signal "exit $?"
  read -r prompt <&4
  resume=yes
done
