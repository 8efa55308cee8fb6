#!/bin/sh
# Runs each argument as Warp's CLI runs a set-up command: all in one shell that has read the profiles, each from the
# workspace, with CI=true. The caller starts bash as an interactive shell, without which most .bashrc files do nothing,
# and hides its warnings about having no terminal.
exec 2>&1
__oz_workspace=$PWD

# Debian's /etc/profile replaces the PATH, so the image's is put back behind whatever the profile has added.
__oz_read_profiles() {
  __oz_path=$PATH __oz_added=
  # shellcheck disable=SC1091 # the image's own file
  [ ! -r /etc/profile ] || . /etc/profile
  for __oz_folder in $(IFS=: && for __oz_one in $PATH; do echo "$__oz_one"; done); do
    case :$__oz_path: in *:"$__oz_folder":*) ;; *) __oz_added=$__oz_added$__oz_folder: ;; esac
  done
  PATH=$__oz_added$__oz_path
  for __oz_file in ~/.bash_profile ~/.bash_login ~/.profile; do
    # shellcheck disable=SC1090 # the image's own file
    [ ! -r "$__oz_file" ] || { . "$__oz_file"; return; }
  done
}

__oz_read_profiles
export CI=true
# A subshell is not interactive, so it handles errors and `exit` as a script does.
(
  for __oz_command; do
    cd "$__oz_workspace" || exit
    printf '$ %s\n' "$__oz_command"
    # A script that the command sources must not get the other commands as its arguments.
    set --
    # A test on the same line would turn off the command's own `set -e`.
    eval "$__oz_command"
    __oz_status=$?
    [ "$__oz_status" = 0 ] || exit "$__oz_status"
  done
)
