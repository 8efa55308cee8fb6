#!/bin/sh
# Looks at what a build has written, on every writable mount or, if $1 is "workspace", only in the workspace. It prints
#   secret PATH       for a file that holds a line of $OZ_FORBIDDEN_TEXT,
#   repository PATH   for a repository that the build has made at the top of the workspace, and last
#   bytes COUNT       for the size of all those files.
export LC_ALL=C
marker=${__oz_tmp:-/dev/shm}/.prebuild
[ -e "$marker" ] || exit

export AS_ROOT=
if [ "$1" = workspace ]; then
  set -- .
else
  # What set-up has written with sudo, an agent can read with sudo.
  ! sudo -n true 2>/dev/null || AS_ROOT='sudo -n'
  set -- /
  while read -r _ path _ options _; do
    case $options:$path in
      rw*:/dev/shm) ;;
      ro* | *:/ | *:/proc | *:/proc/* | *:/sys | *:/sys/* | *:/dev | *:/dev/*) continue ;;
    esac
    set -- "$@" "$(printf %b "$path")"
  done </proc/self/mounts
fi

# The secrets go to grep through a pipe, so that they are in no file and in no argument.
# shellcheck disable=SC2016 # the inner shell expands these
search='printf "%s\n" "$OZ_FORBIDDEN_TEXT" | $AS_ROOT grep -lsF -f - -- "$@"; [ $? -le 2 ] || echo "(the search failed)"'
[ -z "${OZ_FORBIDDEN_TEXT:-}" ] || $AS_ROOT find "$@" -xdev -type f -cnewer "$marker" -print0 2>/dev/null |
  xargs -0r sh -c "$search" sh 2>/dev/null |
  while IFS= read -r path; do printf 'secret %s\n' "$path"; done

for folder in */.git; do
  [ -z "$(find "./$folder" -prune -cnewer "$marker" 2>/dev/null)" ] || printf 'repository %s\n' "${folder%/.git}"
done
echo "bytes $(find "$@" -xdev -type f -cnewer "$marker" -exec cat {} + 2>/dev/null | wc -c)"
rm "$marker"
