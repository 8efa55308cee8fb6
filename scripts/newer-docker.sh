#!/usr/bin/env bash
# Unpacks the Docker engine and gVisor of a newer Debian release into the user's cache folder, and installs nothing.
#
#   newer-docker.sh SUITE    prints the folder of the programs
#
# On Debian 12, the dockerd and containerd of trixie and forky run as they are, with the installed runc and init.
set -euo pipefail
suite=$1
target=${XDG_CACHE_HOME:-$HOME/.cache}/oz-runtime/docker-$suite

if [[ ! -d $target ]]; then
  # shellcheck disable=SC2016 # apt-get expands this
  list_mirrors() { apt-get indextargets --format '$(REPO_URI)' 'Label: Debian'; }
  [[ -n $(list_mirrors) ]] || apt-get update -qq >&2 || true
  mirror=$(list_mirrors | sed -n 1p)
  [[ -n $mirror ]] || { echo "newer-docker: this needs Debian, to find a mirror that has $suite" >&2 && exit 1; }

  echo "newer-docker: unpacking Docker from Debian $suite into $target" >&2
  mkdir -p "${target%/*}"
  work=$(mktemp -d "$target.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  mkdir -p lists/partial cache/archives/partial none bin
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >sources.list
  apt=(apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Dir::Etc::sourcelist="$work/sources.list"
    -o Dir::Etc::sourceparts="$work/none" -o Dir::State::lists="$work/lists" -o Dir::Cache="$work/cache")
  "${apt[@]}" update >&2
  "${apt[@]}" download {docker.io,containerd,runsc}/"$suite" >&2
  for package in *.deb; do dpkg-deb -x "$package" root; done
  mv root/usr/bin/{containerd,containerd-shim-runc-v2,runsc} root/usr/sbin/{docker-proxy,dockerd} bin
  # The folder appears whole or not at all.
  mv -T bin "$target"
fi
echo "$target"
