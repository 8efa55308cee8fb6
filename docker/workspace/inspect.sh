#!/bin/sh
# Reads the workspace for snapshots and diffs, and writes nothing to it. Each request is a line of calls to the functions
# below. "$1+" ends each part of its answer, and "$1. STATUS" ends the whole. Paths start with a dot.
# shellcheck disable=SC2015,SC2317
exec 2>/dev/null
export LC_ALL=C TZ=UTC0 GIT_OPTIONAL_LOCKS=0 GIT_NO_REPLACE_OBJECTS=1 GIT_NO_LAZY_FETCH=1
__oz_nl='
'
cd -P . || exit
mark=$1 root=$PWD scratch=
trap '[ -z "$scratch" ] || rm -rf "$scratch"' EXIT
trap exit HUP PIPE TERM

also_search() {
  PATH=$PATH:$1
}

# Runs a command, and answers with its output and then its exit status. Only `within` changes the shell's own state.
attempt() {
  if [ "$1" = within ]; then ("$@"); else "$@"; fi
  printf '%s+%s%s+' "$mark" "$?" "$mark"
}

# The settings stop git from fetching, and from trusting anything but the files themselves.
local_git() {
  git -c protocol.allow=never -c core.quotePath=true -c core.fsmonitor= -c core.trustctime=true \
    -c core.checkStat=default -c core.splitIndex=false "$@"
}

# within REPOSITORY COMMAND...: with its folder named, git also reads a repository that another user owns.
within() {
  cd "$root/$1" || return
  export GIT_DIR="$PWD/.git" GIT_WORK_TREE="$PWD"
  shift
  "$@"
}

# Prints "file PATH" for all that is in a folder, and "repository PATH" for each folder that is left to git.
# Of a .git that is not left to git, only the refs are listed. It starts no process.
list_folder() {
  if [ ! -r "$1" ] || [ ! -x "$1" ]; then
    printf 'file %s\0' "$1"
    return
  fi
  case $1 in
    */.git) set -- "$1/HEAD" "$1/packed-refs" "$1/refs" ;;
    *) set -- "$1"/* "$1"/.[!.]* "$1"/..?* ;;
  esac
  for path; do
    if [ -d "$path" ] && [ ! -h "$path" ]; then
      list "$path"
    elif [ -e "$path" ] || [ -h "$path" ]; then
      printf 'file %s\0' "$path"
    fi
  done
}

list() {
  if [ -e "$1/.git" ]; then printf 'repository %s\0' "$1"; else list_folder "$1"; fi
}

# Prints a repository's refs, its branch, its worktrees in the workspace, and the files that may differ from HEAD.
# It fails if git cannot read it at all.
refs_and_changes() {
  local_git show-ref --head || [ $? = 1 ] || return
  [ ! -d .git/reftable ] && read -r branch <.git/HEAD || branch="ref: $(local_git symbolic-ref -q HEAD)"
  printf '%s\n' "$branch"
  for link in .git/worktrees/*/gitdir; do
    [ -f "$link" ] && read -r other <"$link" && other=$(cd "${link%/*}" && cd -P "${other%/.git}" && pwd) || continue
    case $other in "$root"/*) printf 'worktree %s\n' "${other#"$root"/}" ;; esac
  done
  local_git diff-index --raw --ignore-submodules=dirty HEAD -- && return
  # Before the first commit, every file is compared with the empty tree.
  ! local_git show-ref -q --verify HEAD && local_git diff-index --raw "$(local_git hash-object -t tree /dev/null)" -- || echo failed
}

# Adds the files that git does not track, or has been told not to look at. The two halves run side by side.
status() {
  refs_and_changes &
  others=$({ local_git ls-files -v --stage --others --exclude-standard || echo failed; } 2>&1 | grep -v '^H 1[02]0')
  [ $? -le 1 ] || others=failed
  wait $! && printf '%s\n' "$others"
}

# Prints the time, and then a record for each path that exists. No path has two slashes in a row, so they end a record.
describe() {
  date '+now %s//' && stat -c '%f %s %i %Z %z %n//' . "$@"
  for path; do
    if [ -h "$path" ] || [ ! -e "$path" ]; then
      continue
    elif [ -d "$path" ] && [ -x "$path" ]; then
      [ -r "$path" ] || printf 'unlistable %s//\n' "$path"
    elif [ -d "$path" ] || [ ! -r "$path" ]; then
      printf 'closed %s//\n' "$path"
    fi
  done
}

content() {
  if [ -h "$1" ]; then readlink -n "$1"; else [ -f "$1" ] && cat "$1"; fi
}

digest_link() {
  link=$1
  shift
  readlink -n "$link" | "$@"
}

# A diff is made with an index and a folder of objects of its own, so that the repository is left as it is.
begin_diff() {
  [ -z "$scratch" ] || rm -rf "$scratch"
  scratch=$(mktemp -d /tmp/oz-diff.XXXXXX || mktemp -d "${__oz_tmp:-/dev/shm}/oz-diff.XXXXXX")
}

start_index() {
  objects=$(local_git rev-parse --git-path objects) && [ "$scratch" ] && mkdir "$scratch/info" &&
    printf '%s\n' "$objects" >"$scratch/info/alternates" && diff_git read-tree "$1"
}

diff_git() {
  GIT_INDEX_FILE=$scratch/index GIT_OBJECT_DIRECTORY=$scratch local_git -c core.sparseCheckout=false "$@"
}

# first BYTES COMMAND...: the start of what a command prints.
first() {
  bytes=$1
  shift
  "$@" | head -c "$bytes"
}

# The variables of a process, or else those of Warp's CLI.
environment_of() {
  process=/proc/$1
  [ "$1" ] || for other in /proc/[0-9]*; do
    case $(tr '\0' ' ' <"$other/cmdline") in */warpdotdev/*' agent '[r]'un '*) process=$other ;; esac
  done
  cat "$process/environ"
}

# A long request is announced and left to head, since read takes a system call for each byte.
while IFS= read -r request; do
  [ "$request" != long ] || request=$(head -n 1)
  eval "$request" </dev/null
  printf '%s. %s\n' "$mark" "$?"
done
