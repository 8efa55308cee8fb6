#!/usr/bin/env bash
# Runs a command beside a real Docker engine and image registry.
#
#   with-docker.sh CMD...
#
# CMD gets REGISTRY (host:port), HOST_IP (this machine, as containers see it), BUSYBOX (a static
# busybox to build images from) and RIG (a scratch folder).
#
# As root, the engine and registry are private, and are installed first if need be. They run in new
# network, mount and process namespaces: there is no route out, the host's firewall is untouched, and
# nothing outlives CMD. CMD then also gets DOCKER_HOST, and RIG/start-engine to start the engine again
# after stopping it through RIG/docker.pid. Without root, the Docker that is already running is used.
#
# TEST_DOCKER chooses the private engine. Unset, it is the installed one. 26 is Debian trixie's, and 28 is forky's with
# the containerd image store. An installed engine of that version or a later one is used in place of Debian's.
#
# Exits 69 if there is no engine to be had.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

say() { echo "with-docker: $*" >&2; }
give_up() { say "$@" && exit 69; }
has() { command -v "$1" >/dev/null; }
has_running_engine() { docker version >/dev/null 2>&1; }
has_static_busybox() { has busybox && ! ldd "$(command -v busybox)" >/dev/null 2>&1; }

# Prints the Debian packages that a private engine still needs.
missing_packages() {
  has dockerd || echo docker.io
  has docker || ! apt-cache show docker-cli >/dev/null 2>&1 || echo docker-cli
  has docker-registry || echo docker-registry
  has_static_busybox || echo busybox-static
  has ip || echo iproute2
  has iptables || echo iptables
  has curl || echo curl
  has git || echo git
}

can_have_private_engine() {
  ((EUID == 0)) && unshare --net --mount --pid --fork true 2>/dev/null || return 1
  [[ -n $(missing_packages) ]] || return 0
  has apt-get || return 1
  # docker.io would displace the packages of an engine that works, such as a snap's or Docker Desktop's.
  has dockerd || ! has_running_engine || return 1
  install_packages
}

install_packages() {
  say "installing $(missing_packages | xargs) to run a private engine"
  # One broken source fails the update, but need not fail the install.
  apt-get update -qq >&2 || true
  local packages
  mapfile -t packages < <(missing_packages)
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends -o DPkg::Lock::Timeout=120 \
    "${packages[@]}" </dev/null >/dev/null || return 1
  # The package also starts a registry of its own, on every interface.
  if [[ -d /run/systemd/system && " ${packages[*]} " == *" docker-registry "* ]]; then
    systemctl disable --quiet --now docker-registry >&2 || true
  fi
}

# Puts the engine that TEST_DOCKER names first on the PATH.
choose_engine() {
  local suite installed folder
  case ${TEST_DOCKER:-} in
    '') return ;;
    26) suite=trixie ;;
    28) suite=forky ;;
    *) say "TEST_DOCKER must be 26 or 28, or unset" && exit 64 ;;
  esac
  installed=$(dockerd --version | sed 's/^[^0-9]*\([0-9]*\).*/\1/')
  ((installed < TEST_DOCKER)) || return 0
  folder=$("${0%/*}/newer-docker.sh" "$suite") || give_up "cannot get Docker $TEST_DOCKER"
  PATH=$folder:$PATH
}

# A signal interrupts wait, and Ctrl-C often brings two.
await() {
  while kill -0 "$1" 2>/dev/null; do wait "$1" || true; done
  wait "$1"
}

# unshare ignores signals, so they go to the first process inside, once that can take them.
stop_namespaces() {
  trap '' HUP INT TERM
  until [[ -e $RIG/entered ]] || ! kill -0 "$1" 2>/dev/null; do sleep 0.05; done
  local first
  read -r first 2>/dev/null <"/proc/$1/task/$1/children" || true
  kill "${first:-}" 2>/dev/null || true
}

# Runs a command to its end, passing on signals, which would wait for a command in the foreground to end.
run_command() {
  "$@" <&0 &
  local command=$!
  trap 'kill "$command" 2>/dev/null || true' HUP INT TERM
  await "$command"
}

remove_rig() {
  trap '' HUP INT TERM
  local root
  for root in $(findmnt -rn -t cgroup,cgroup2 -o TARGET); do
    [[ ! -d $root/${RIG##*/} ]] || find "$root/${RIG##*/}" -depth -type d -delete || true
  done
  rm -rf --one-file-system "$RIG"
}

# The first process of the namespaces.
run_inside() {
  # A first process is not sent the signals that it has no handler for.
  trap 'exit 143' TERM
  : >"$RIG/entered"
  unset HTTP_PROXY HTTPS_PROXY http_proxy https_proxy "${!DOCKER_@}"
  BUSYBOX=$(command -v busybox)
  export DOCKER_HOST=unix://$RIG/docker.sock DOCKER_CONFIG=$RIG/config REGISTRY=127.0.0.1:5000 HOST_IP=172.17.0.1 BUSYBOX
  mount -t tmpfs -o mode=755 tmpfs /run
  ip link set lo up

  cat >"$RIG/registry.yml" <<YAML
version: 0.1
storage: {filesystem: {rootdirectory: $RIG/registry}}
http: {addr: "$REGISTRY"}
YAML
  docker-registry serve "$RIG/registry.yml" >"$RIG/registry.log" 2>&1 &

  echo '{}' >"$RIG/daemon.json"
  local store=
  [[ ${TEST_DOCKER:-} != 28 ]] || store='--feature containerd-snapshotter=true'
  cat >"$RIG/start-engine" <<SCRIPT
#!/bin/sh
setsid dockerd --config-file $RIG/daemon.json --host $DOCKER_HOST --bip $HOST_IP/16 $store \\
  --data-root $RIG/data --pidfile $RIG/docker.pid --cgroup-parent /${RIG##*/} \\
  </dev/null >>$RIG/docker.log 2>&1 3>&- &
for _ in \$(seq 1200); do
  curl -fs --unix-socket $RIG/docker.sock http://docker/_ping >/dev/null && exit 0
  sleep 0.05
done
tail -n 20 $RIG/docker.log >&2
exit 1
SCRIPT
  chmod +x "$RIG/start-engine"
  "$RIG/start-engine" || give_up 'the private engine did not start'

  # This shell stays the first process, to reap orphans.
  run_command "$@"
}

# Images that are named for the registry are of no use without it.
clear_existing_engine() {
  trap '' HUP INT TERM
  docker rm -fv "${RIG##*/}-registry" "${RIG##*/}-busybox" >/dev/null 2>&1 || true
  if [[ -n ${REGISTRY:-} ]]; then
    docker images --format '{{.Repository}}:{{.Tag}}' | grep "^${REGISTRY//./\\.}/" | xargs -r docker rmi >/dev/null 2>&1 || true
  fi
  rm -rf "$RIG"
}

run_on_existing_engine() {
  say "using the Docker engine that is already running"
  unset REGISTRY
  trap clear_existing_engine EXIT
  if has_static_busybox; then
    BUSYBOX=$(command -v busybox)
  else
    BUSYBOX=$RIG/busybox
    docker create --name "${RIG##*/}-busybox" busybox:musl >/dev/null || give_up 'cannot get the image busybox:musl'
    docker cp -L "${RIG##*/}-busybox:/bin/busybox" "$BUSYBOX"
  fi
  docker run -d --name "${RIG##*/}-registry" -p 127.0.0.1::5000 registry:2 >/dev/null ||
    give_up 'cannot run the image registry:2'
  REGISTRY=$(docker port "${RIG##*/}-registry" 5000/tcp)
  HOST_IP=$(docker inspect -f '{{.NetworkSettings.Networks.bridge.Gateway}}' "${RIG##*/}-registry")
  export BUSYBOX REGISTRY HOST_IP
  run_command "$@"
}

if (($$ == 1)) && [[ -n ${RIG:-} ]]; then
  run_inside "$@"
  exit
fi

if [[ $(uname) == Linux ]] && can_have_private_engine; then
  choose_engine
  RIG=$(mktemp -d /tmp/rig.XXXXXX) # short, because socket paths are limited to 108 bytes
  export RIG
  trap remove_rig EXIT
  (trap '' HUP INT && exec unshare --net --mount --pid --fork --kill-child --mount-proc bash "$0" "$@") <&0 &
  namespaces=$!
  trap 'stop_namespaces "$namespaces"' HUP INT TERM
  await "$namespaces"
elif [[ -n ${TEST_DOCKER:-} ]]; then
  give_up "TEST_DOCKER needs root on Debian or Ubuntu, to run a private engine"
elif [[ $(uname) == Linux ]] && has_running_engine; then
  RIG=$(mktemp -d /tmp/rig.XXXXXX)
  export RIG
  run_on_existing_engine "$@"
else
  give_up "this needs Linux with Docker running (https://docs.docker.com/engine/install/), or root on Debian or Ubuntu"
fi
