#!/usr/bin/env bash
# Runs the engine suite and a main job on a private Podman's Docker socket. It needs root.
#
#   run.sh [TEST FILE...]
#
# The first podman on PATH is used, and Debian's is installed if there is none. The namespaces, the registry
# and the clean-up are those of scripts/with-docker.sh, whose Docker engine is stopped first.
set -euo pipefail
cd "$(dirname "$0")/../../.."
PATH=$PATH:/usr/sbin:/sbin

if [[ -z ${PODMAN_INSIDE:-} ]]; then
  if ((EUID != 0)); then
    echo "test:podman needs root, to run an engine of its own" >&2
    exit 69
  fi
  if ! command -v podman >/dev/null || ! command -v catatonit >/dev/null || [[ ! -e /usr/lib/cni/bridge ]]; then
    echo "test:podman: installing podman" >&2
    apt-get update -qq >&2
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
      podman runc catatonit netavark aardvark-dns containernetworking-plugins >/dev/null
  fi
  # Podman's cgroups are the one thing that namespaces do not take with them. Those in use cannot be removed.
  trap 'find /sys/fs/cgroup -depth -type d -path "*/libpod_parent*" -delete 2>/dev/null || true' EXIT
  PODMAN_INSIDE=1 scripts/with-docker.sh test/e2e/podman/run.sh "$@"
  exit
fi

dockerd=$(<"$RIG/docker.pid")
kill "$dockerd"
while [[ -e $RIG/docker.pid ]]; do sleep 0.05; done
# Docker's policy would keep Podman's containers apart, which a host with Podman alone does not.
iptables -P FORWARD ACCEPT

# Podman keeps its locks and caches in these, whatever it is told.
for folder in /var/lib/containers /var/lib/cni /dev/shm; do
  mkdir -p "$folder"
  mount -t tmpfs tmpfs "$folder"
done

# Podman 4's netavark lets a bridge's MAC address change, which cuts running containers off for a minute.
if [[ $(podman --version) == *' 4.'* ]]; then backend=cni; else backend=netavark; fi
prefix=$(dirname "$(dirname "$(command -v podman)")")
export HOME=$RIG CONTAINERS_CONF=$RIG/containers.conf CONTAINERS_STORAGE_CONF=$RIG/storage.conf
mkdir -p "$HOME/.config/containers"
cat >"$CONTAINERS_CONF" <<TOML
[containers]
default_ulimits = []
init_path = "$(command -v catatonit)"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"
helper_binaries_dir = ["$prefix/bin", "$prefix/lib/podman", "$prefix/libexec/podman", "/usr/lib/podman"]
[network]
network_backend = "$backend"
network_config_dir = "$RIG/networks"
TOML
printf '[storage]\ndriver = "overlay"\ngraphroot = "%s"\nrunroot = "/run/containers"\n' "$RIG/podman" >"$CONTAINERS_STORAGE_CONF"
printf '[[registry]]\nlocation = "%s"\ninsecure = true\n' "$REGISTRY" >"$HOME/.config/containers/registries.conf"

mkdir -p "$DOCKER_CONFIG" && echo '{}' >"$DOCKER_CONFIG/config.json"
export DOCKER_HOST=unix://$RIG/podman.sock
# Podman 4 leaves a file in its working folder at an OOM kill.
env -C "$RIG" podman system service --time 0 "$DOCKER_HOST" >"$RIG/podman.log" 2>&1 &
if ! curl -fs --retry 30 --retry-all-errors --retry-delay 1 --unix-socket "$RIG/podman.sock" http://podman/_ping >/dev/null; then
  tail -n 20 "$RIG/podman.log" >&2
  exit 69
fi

podman --version
(($# > 0)) || set -- test/e2e/podman/engine.test.js test/e2e/podman/main-job.test.js
status=0
for file; do TAP_TIMEOUT=240 node "$file" || status=1; done
exit "$status"
