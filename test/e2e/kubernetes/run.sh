#!/usr/bin/env bash
# Runs tests on a real cluster of two nodes, which it installs, starts and removes. It needs root.
#
#   run.sh [FILE...]
#
# The namespaces, the registry and the clean-up are those of scripts/with-docker.sh, whose Docker builds the images.
# KUBE_BIN names a folder with etcd, kubectl, the kubelet and the control plane; unset, micromamba installs them.
set -euo pipefail
cd "$(dirname "$0")/../../.."
PATH=$PATH:/usr/sbin:/sbin

give_up() { echo "test:kubernetes: $*" >&2 && exit 69; }

if [[ -z ${KUBE_INSIDE:-} ]]; then
  ((EUID == 0)) || give_up 'this needs root, to run a cluster of its own'
  if [[ -z ${KUBE_BIN:-} ]]; then
    prefix=${XDG_CACHE_HOME:-$HOME/.cache}/oz-runtime/kubernetes-1.34
    KUBE_BIN=$prefix/bin
    if [[ ! -x $KUBE_BIN/kubelet ]]; then
      command -v micromamba >/dev/null || give_up 'install micromamba, or put etcd and Kubernetes 1.34 in KUBE_BIN'
      echo 'test:kubernetes: installing Kubernetes' >&2
      micromamba create -qy -p "$prefix" -c conda-forge kubernetes-{server,node,client}=1.34 etcd >&2
    fi
  fi
  if ! command -v containerd >/dev/null || ! command -v openssl >/dev/null || [[ ! -e /usr/lib/cni/bridge ]]; then
    command -v apt-get >/dev/null || give_up 'install containerd, openssl, and the CNI plugins in /usr/lib/cni'
    echo 'test:kubernetes: installing containerd' >&2
    apt-get update -qq >&2
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
      containerd containernetworking-plugins openssl >/dev/null
  fi
  KUBE_INSIDE=1 PATH=$KUBE_BIN:$PATH exec scripts/with-docker.sh test/e2e/kubernetes/run.sh "$@"
fi

[[ -x $RIG/start-engine ]] || give_up 'this needs network, mount and process namespaces of its own'
export HOST_IP=10.243.0.1 ADMIN_KUBECONFIG=$RIG/admin.kubeconfig KUBECONFIG=$RIG/runtime.kubeconfig
export KUBECACHEDIR=$RIG/kubectl
test/e2e/kubernetes/cluster.sh

# The last one loses a node.
(($# > 0)) || set -- test/e2e/kubernetes/{engine,main-job,endings,contracts,prebuilds,deployment,outages}.test.js
status=0
for file; do TAP_TIMEOUT=900 node "$file" || status=1; done
exit "$status"
