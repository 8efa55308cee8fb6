#!/bin/sh
# Copies this container's root to /.oz/target. The image may have no program at all, so the busybox $1 does it.
busybox=$1
set --
for entry in /* /.[!.]* /..?*; do
  case $entry in
    /proc | /sys | /dev | /.oz) ;;
    *) if [ -e "$entry" ] || [ -L "$entry" ]; then set -- "$@" "$entry"; fi ;;
  esac
done
errors=$("$busybox" cp -a "$@" /.oz/target/ 2>&1) && exit
# Where root is not allowed, what only root may read is left out.
[ -n "$errors" ] && ! echo "$errors" | "$busybox" grep -v -e 'Permission denied' -e "can't preserve"
