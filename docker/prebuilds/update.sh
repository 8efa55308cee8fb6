#!/bin/sh
# Makes the repository in the folder $1 what a new clone of $2 would be, apart from its untracked files. It contacts
# the remote of the repository and of each submodule, so success also proves that the caller may read them.
# Exits 3 if the submodules are no longer those that the build checked out.
set -e
cd "./$1"

# An ENTRYPOINT may have cloned as another user. Git lets root work in such a repository as it would under sudo.
owner=
if [ "$(id -u)" = 0 ] && [ "$(stat -c %u .)" != 0 ]; then
  owner=$(stat -c %u:%g .)
  export SUDO_UID="${owner%:*}"
fi

git config remote.origin.url "$2"

list_submodules() {
  # shellcheck disable=SC2016 # git's own shell expands these
  [ ! -d .git/modules ] ||
    git submodule foreach -q --recursive 'echo "$displaypath $(git -C "$toplevel" rev-parse HEAD:.gitmodules)"'
}
submodules=$(list_submodules)

# A fetch does not say which branch is the default, so that is asked at the same time.
fetch='git fetch -q --force --prune --prune-tags --no-recurse-submodules origin'
head=$(
  git ls-remote --symref origin HEAD &
  $fetch >&2 || { wait; exit 1; }
  wait $!
)
case $head in
  'ref: refs/heads/'*) head=${head%%[[:space:]]HEAD*} && branch=${head#ref: refs/heads/} ;;
  *) echo 'The remote has no default branch.' && exit 1 ;;
esac

git checkout -q --force -B "$branch" --track "refs/remotes/origin/$branch"
git symbolic-ref refs/remotes/origin/HEAD "refs/remotes/origin/$branch"
git for-each-ref --format='%(refname)' refs/heads | while read -r ref; do
  [ "$ref" = "refs/heads/$branch" ] || git update-ref -d "$ref"
done

if [ "$submodules" ]; then
  git submodule foreach -q --recursive "$fetch"
  git submodule update -q --force --checkout --recursive
  [ "$(list_submodules)" = "$submodules" ] || { echo 'The submodules have changed since the build.' && exit 3; }
fi

# Contracts read the reflog to tell where a run began, so it must hold only what the run does.
rm -rf .git/logs .git/FETCH_HEAD .git/ORIG_HEAD
[ -z "$owner" ] || find . -user 0 -exec chown -h "$owner" {} +
