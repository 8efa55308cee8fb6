#!/usr/bin/env bash
# Runs a command as a user that is not root, in a copy of the checkout, beside a Docker that is already running.
#
#   as-user.sh shared CMD...      the engine is root's, and the user is in its socket's group, as a contributor is
#   as-user.sh rootless CMD...    the engine is the user's own
#
# It needs root itself. The user and the engines exist only inside the namespaces of scripts/with-docker.sh.
set -euo pipefail
cd "$(dirname "$0")/../../.."
PATH=$PATH:/usr/sbin:/sbin

if [[ -z ${AS_USER_INSIDE:-} ]]; then
  ((EUID == 0)) || { echo 'This needs root, to make a user and an engine of its own.' >&2 && exit 69; }
  if [[ $1 == rootless ]] && ! hash rootlesskit slirp4netns newuidmap 2>/dev/null; then
    echo 'Installing rootlesskit' >&2
    apt-get update -qq && apt-get install -qq --no-install-recommends rootlesskit slirp4netns uidmap >/dev/null
  fi
  AS_USER_INSIDE=1 exec scripts/with-docker.sh test/e2e/setups/as-user.sh "$@"
fi

mode=$1 id=4242 home=$RIG/home
shift
chmod 755 "$RIG"
extend() { { cat "/etc/$1" && echo "$2"; } >"$RIG/$1" && mount --bind "$RIG/$1" "/etc/$1"; }
extend passwd "contributor:x:$id:$id::$home:/bin/bash"
extend group "contributor:x:$id:"
mkdir -p "$home/run" "$home/bin"
cp -a . "$home/checkout"
# tap's folder has an absolute link, through which the copy would load a second tap from this checkout.
rm -rf "$home/checkout/.tap"
# The engine that TEST_DOCKER chose may be in root's own folders.
engine=$(dirname "$(command -v dockerd)")
[[ $engine != "$HOME"/* ]] || cp "$engine"/* "$home/bin"
chown -R "$id:$id" "$home"
cd "$home/checkout"
path=$home/bin:$(dirname "$(command -v node)"):/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin
as_user=(setpriv --reuid="$id" --regid="$id" --clear-groups env -i HOME="$home" USER=contributor PATH="$path")

# No registry can be reached from here, so the image that with-docker.sh would pull is made from this machine's program.
make_registry_image() {
  local root=$RIG/registry-image program
  program=$(command -v docker-registry)
  mkdir -p "$root/etc"
  { echo "$program" && ldd "$program" | grep -o '/[^ ]*'; } | xargs cp -L --parents -t "$root"
  echo '{version: "0.1", storage: {filesystem: {rootdirectory: /data}}, http: {addr: ":5000"}}' >"$root/etc/registry.yml"
  tar -C "$root" -c . |
    docker import --change "ENTRYPOINT [\"$program\"]" --change 'CMD ["serve", "/etc/registry.yml"]' - registry:2 >/dev/null
}

if [[ $mode == shared ]]; then
  make_registry_image
  chgrp "$id" "$RIG/docker.sock"
  ln -s "$RIG/docker.sock" /run/docker.sock
  "${as_user[@]}" "$@"
  exit
fi

extend subuid 'contributor:500000:65536'
extend subgid 'contributor:500000:65536'
# Root's engine is stopped, and an address outside its range stands for the machine's own.
kill "$(<"$RIG/docker.pid")"
while [[ -e $RIG/docker.pid ]]; do sleep 0.05; done
ip address add 192.0.2.1/32 dev lo
# On some machines only root may open this device.
mknod -m 666 "$RIG/tun" c 10 200 && mount --bind "$RIG/tun" /dev/net/tun
as_user+=(XDG_RUNTIME_DIR="$home/run" DOCKER_HOST="unix://$home/run/docker.sock")
"${as_user[@]}" /usr/share/docker.io/contrib/dockerd-rootless.sh >"$RIG/rootless.log" 2>&1 &
if ! curl -fs --retry 30 --retry-all-errors --retry-delay 1 --unix-socket "$home/run/docker.sock" http://docker/_ping >/dev/null; then
  tail -n 20 "$RIG/rootless.log" >&2
  exit 69
fi
"${as_user[@]}" RIG="$home" HOST_IP=192.0.2.1 REGISTRY="$REGISTRY" BUSYBOX="$BUSYBOX" "$@"
