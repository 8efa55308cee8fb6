#!/bin/sh
# Lists, reads and rewrites the workspace for checkpoints. Each request is a line of calls to the functions below,
# and "$1. STATUS" ends its answer. The next is sent only after that, so `head` never reads past its own line.
# shellcheck disable=SC2015,SC2094,SC2317
exec 2>/dev/null
export LC_ALL=C TZ=UTC0
umask 077
__oz_nl='
'
mark=$1
# No path has two slashes in a row, so they can end a record whatever is in a name.
format='%f %s %h %d %i %Z %z %n//'
scratch=${__oz_tmp:-/dev/shm}/checkpoint.$$
cd -P . || exit
root=$PWD
next=$scratch/next
trap 'rm -rf "$scratch" "$next"' EXIT
trap exit HUP PIPE TERM
mkdir -p "$scratch" || exit
# Only this file needs space, which a full /dev/shm does not have. With /tmp full too, `contents` does without it.
printf '%s+' "$mark" >"$next" || { next=/tmp/oz-checkpoint.$mark && printf '%s+' "$mark" >"$next"; } || rm -f "$next"

# shellcheck disable=SC2016
report_closed='for path; do
  [ -r "$path" ] && { [ ! -d "$path" ] || [ -x "$path" ]; } || [ -h "$path" ] || [ ! -e "$path" ] ||
    printf "closed %s//\n" "$path"
done'

with_find() {
  for name; do
    set -- "$@" -o -name "$name"
    shift
  done
  find . -xdev \( ! -type d -o ! \( -name '' "$@" \) -o -prune \) -exec stat -c "$format" {} + \
    \( -type d -o -type f ! -perm -444 \) -exec /bin/sh -c "$report_closed" sh {} +
}

# A pattern that matches nothing stays as it is, and stat's complaint is that of a file which has just gone.
walk() {
  set -- "$1"/* "$1"/.[!.]* "$1"/..?*
  stat -c "$format" "$@" || [ $? = 1 ] || echo 'stat: it could not be run' >&2
  eval "$report_closed"
  for path; do
    [ -d "$path" ] && [ ! -h "$path" ] || continue
    case $excluded in */"${path##*/}"/*) ;; *) walk "$path" ;; esac
  done
}

# A bind mount can be on the workspace's own device, and only this table shows it.
mounts() {
  printf 'root %s//\n' "$root"
  while read -r _ _ _ _ point _; do printf 'mount %s//\n' "$point"; done </proc/self/mountinfo
}

entries() {
  command -v find >/dev/null && { with_find "$@"; return; }
  excluded=/$(printf '%s/' "$@")
  stat -c "$format" . && walk .
}

# list NAME...: the time, the mounts, all that is in the workspace but for what is under folders with those names,
# and the errors. The time is a new file's, since files' clock lags the system's.
list() {
  cd "$root" && : >"$scratch/clock" && stat -c "$format" "$scratch/clock" || return
  mounts
  # A listing that a signal cut short must fail, even if its errors so far were harmless.
  { errors=$(entries "$@" 2>&1 >&3); } 3>&1 || { [ $? -lt 128 ] && [ "$errors" ]; } || return
  printf '%s+%s' "$mark" "$errors"
}

# The content of each file, and a mark after each, from one process. One that cannot be read is empty.
contents() {
  cd "$root" || return
  if [ ! -f "$next" ]; then
    for path; do
      [ -h "$path" ] || [ ! -f "$path" ] || cat "$path"
      printf '%s+' "$mark"
    done
    return
  fi
  calls='' index=0
  for path; do
    index=$((index + 1))
    [ -h "$path" ] || [ ! -f "$path" ] || calls="$calls \"\${$index}\""
    calls="$calls \"\$next\""
  done
  eval "cat $calls" || :
}

targets() {
  cd "$root" || return
  for path; do
    readlink -n "$path"
    printf '%s+' "$mark"
  done
}

# The rest change things, each by its name in the folder that was last entered, and print the paths that failed.
failed() {
  for name; do printf '%s%s+' "$here${name#.}" "$mark"; done
}

# A folder is entered only if no link is on the way to it. After that, no link can lead a change elsewhere.
enter() {
  here=$1 inside=false
  cd -P "$root${1#.}" && [ "$PWD" = "$root${1#.}" ] && inside=true
}

remove() {
  $inside && rm -f "$@" && return
  for name; do $inside && [ ! -e "$name" ] && [ ! -h "$name" ] || failed "$name"; done
}

remove_folders() {
  $inside && rmdir "$@" && return
  for name; do $inside && [ ! -e "$name" ] || failed "$name"; done
}

make_folders() {
  $inside && mkdir "$@" && return
  for name; do $inside && [ -d "$name" ] && [ ! -h "$name" ] || failed "$name"; done
}

make_link() {
  $inside && [ ! -e "$1" ] && ln -s -- "$2" "$1" || failed "$1"
}

# A file is always made anew. To write into an old one would reach whatever else is linked to it.
begin() {
  file=$1 writing=false
  set -C
  $inside && [ ! -e "$file" ] && [ ! -h "$file" ] && command exec 5>"$file" && writing=true || failed "$file"
  set +C
}

text() {
  ! $writing || printf %s "$1" >&5 || failed "$file"
}

binary() {
  ! $writing || printf %s "$1" | base64 -d >&5 || failed "$file"
}

set_mode() {
  mode=$1
  shift
  for name; do [ ! -h "$name" ] || inside=false; done
  $inside && chmod "$mode" "$@" || failed "$@"
}

while request=$(head -n 1) && [ "$request" ]; do
  eval "$request" </dev/null
  printf '%s. %s\n' "$mark" "$?"
done
