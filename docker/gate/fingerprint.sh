#!/bin/sh
# Prints a digest that changes whenever a file in the workspace does. It reads no content: a write always moves a
# file's change time. Of a repository's own folder only the branches count, since even `git status` writes there.
export LC_ALL=C

listing() {
  if command -v find >/dev/null; then
    find . \( -path '*/.git/*' ! -path '*/.git/HEAD' ! -path '*/.git/refs' ! -path '*/.git/refs/heads*' \) -prune \
      -o -type d -print -o -exec stat -c '%n %f %s %i %z' {} +
  else
    # shellcheck disable=SC2012
    ls -lAcinR --time-style=full-iso --ignore=.git
  fi
}

# A listing that fails gives no digest, rather than that of whatever it had listed.
files=$(listing 2>/dev/null) || exit
printf '%s\n' "$files" | sort | sha256sum
