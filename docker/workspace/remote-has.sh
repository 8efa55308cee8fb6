#!/bin/sh
# remote-has.sh REPOSITORY COMMIT: exits 0 if the remote at $OZ_REMOTE has the commit, 1 if it does not, and 2 if it
# cannot be asked. It is asked with $OZ_REMOTE_TOKEN if that is set, and then with the sandbox's own credentials.
cd "./$1" || exit 2
commit=$2
export GIT_DIR="$PWD/.git" GIT_TERMINAL_PROMPT=0 LC_ALL=C

ask() {
  # shellcheck disable=SC2016 # git's own shell expands this
  helper='!f() { echo username=x-access-token; echo "password=$OZ_REMOTE_TOKEN"; }; f'
  if [ "${OZ_REMOTE_TOKEN:-}" ] && git -c credential.helper= -c credential.helper="$helper" "$@"; then return; fi
  git "$@"
}

tips=$(ask ls-remote -- "$OZ_REMOTE") || exit 2
case $tips in *"$commit"*) exit 0 ;; esac

# Others may have added commits to the branch that it was pushed to. They are fetched into a repository of their own.
set -f --
for branch in $(git for-each-ref --contains "$commit" --format='refs/heads/%(refname:lstrip=3)' refs/remotes); do
  case "$tips " in *"$branch"[[:space:]]*) set -- "$@" "+$branch:$branch" ;; esac
done
[ $# -gt 0 ] || exit 1
GIT_DIR=$(mktemp -d) || exit 2
trap 'rm -rf "$GIT_DIR"' EXIT
git init --quiet --bare && git remote add origin "$OZ_REMOTE" &&
  ask fetch --quiet --no-tags --depth=1000 --filter=tree:0 origin "$@" || exit 2
git rev-list --all | grep -qx "$commit"
