#!/bin/sh
# Gives a new workspace volume what the image has in /workspace, and hands it to the image's user, $1.
[ ! -d /workspace ] || cp -a /workspace/. /.oz/target/ || [ "$(id -u)" -ne 0 ] || exit
case $1 in
  *:*) owner=$1 ;;
  *) owner=$1:$(id -g "$1" 2>/dev/null || echo 0) ;;
esac
chown "$owner" /.oz/target 2>/dev/null || chmod 777 /.oz/target 2>/dev/null || [ -w /.oz/target ]
