#!/usr/bin/env bash
# The first process of node number $1, in namespaces of its own. See cluster.sh.
set -euo pipefail
(($$ == 1)) || { echo 'node.sh is started by cluster.sh' >&2 && exit 2; }
readonly NAME=node-$1 STATE=$RIG/node-$1 CGROUP=${RIG##*/}/node-$1 SOCKET=/run/containerd/containerd.sock

# containerd, the kubelet and CNI have fixed paths under these three.
mkdir -p "$STATE"/{lib,log,cni}
mount -n -t tmpfs -o mode=755 tmpfs /run
mount -n --bind "$STATE/lib" /var/lib
mount -n --bind "$STATE/log" /var/log
# The kubelet overwrites these settings of the whole machine, so it is given copies.
for name in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_maxkeys,keys/root_maxbytes}; do
  cat "/proc/sys/$name" >"/run/${name//\//.}"
  mount -n --bind "/run/${name//\//.}" "/proc/sys/$name"
done
mount -n --make-rshared /

for root in $(findmnt -rn -t cgroup,cgroup2 -o TARGET); do
  mkdir -p "$root/$CGROUP"
  # A new v1 cpuset starts with no CPUs and no memory.
  for file in cpuset.cpus cpuset.mems; do
    [[ ! -f $root/$file ]] || tee "$root/${CGROUP%/*}/$file" <"$root/$file" >/dev/null
    [[ ! -f $root/$file ]] || cat "$root/$file" >"$root/$CGROUP/$file"
  done
  [[ ! -f $root/cgroup.controllers ]] ||
    sed 's/[a-z_]\+/+&/g' "$root/${CGROUP%/*}/cgroup.controllers" >"$root/${CGROUP%/*}/cgroup.subtree_control"
done

busybox hostname "$NAME"
ip link set lo up
ip address add "$HOST_IP$1/24" dev eth0
ip link set eth0 up
ip route add default via "$HOST_IP"
echo 1 >/proc/sys/net/ipv4/ip_forward
# Without an address of its own, a bridge changes address as pods come and go.
ip link add pods address "02:00:00:00:01:0$1" up type bridge
ip address add "10.244.$1.1/24" dev pods

cat >"$STATE/cni/pods.conflist" <<JSON
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods", "ipam": {
  "type": "host-local", "subnet": "10.244.$1.0/24", "routes": [{"dst": "0.0.0.0/0", "gw": "10.244.$1.1"}]
}}]}
JSON

cat >"$STATE/containerd.toml" <<TOML
version = 2
[grpc]
  address = "$SOCKET"
[plugins."io.containerd.internal.v1.opt"]
  path = "/var/lib/containerd/opt"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "$REGISTRY/pause:1"
  # Lowering an OOM score takes CAP_SYS_RESOURCE, which root does not have everywhere.
  restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".registry.mirrors."$REGISTRY"]
  endpoint = ["http://$HOST_IP:5000"]
[plugins."io.containerd.grpc.v1.cri".registry.mirrors."$HOST_IP:5000"]
  endpoint = ["http://$HOST_IP:5000"]
# Only the nodes get in under this name.
[plugins."io.containerd.grpc.v1.cri".registry.mirrors."127.0.0.1:5001"]
  endpoint = ["http://$HOST_IP:5000"]
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "/usr/lib/cni"
  conf_dir = "$STATE/cni"
TOML

cat >"$STATE/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$SOCKET
tlsCertFile: $RIG/pki/server.crt
tlsPrivateKeyFile: $RIG/pki/server.key
authentication: {x509: {clientCAFile: $RIG/pki/ca.crt}}
cgroupDriver: cgroupfs
cgroupRoot: /$CGROUP
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volume-plugins
nodeLeaseDurationSeconds: 20
# A well-filled disk must not evict pods.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
YAML

containerd --config "$STATE/containerd.toml" >"$STATE/containerd.log" 2>&1 &
until [[ -S $SOCKET ]]; do sleep 0.1; done
kubelet --config "$STATE/kubelet.yaml" --kubeconfig "$ADMIN_KUBECONFIG" --node-ip "$HOST_IP$1" &
wait
