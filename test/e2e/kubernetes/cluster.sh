#!/usr/bin/env bash
# Starts a control plane and two nodes inside the namespaces of run.sh, and gives KUBECONFIG the identity and the
# rights that deploy/kubernetes gives the runtime. There is no cluster DNS, and nothing enforces a NetworkPolicy.
# RIG/start-api-server starts the API server again after it was stopped through RIG/api-server.pid.
set -euo pipefail
readonly PKI=$RIG/pki NODES=(1 2)

kube() { kubectl --kubeconfig "$ADMIN_KUBECONFIG" --request-timeout 10s "$@"; }

# wait_for WHAT CMD...
wait_for() {
  local deadline=$((SECONDS + 180))
  until "${@:2}" >/dev/null 2>&1; do
    if ((SECONDS > deadline)); then
      tail -n 5 "$RIG"/{etcd,kube-*,node-*}.log >&2
      echo "test:kubernetes: timed out waiting for $1" >&2
      exit 69
    fi
    sleep 0.3
  done
}

start() { "$@" </dev/null >"$RIG/$1.log" 2>&1 & }

# certificate NAME SUBJECT [OPTION...]
certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -subj "$2" "${@:3}" \
    -keyout "$PKI/$1.key" -out "$PKI/$1.crt" 2>/dev/null
}

# kubeconfig NAMESPACE USER
kubeconfig() {
  cat <<YAML
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test, namespace: $1}}]
clusters: [{name: test, cluster: {server: "https://$HOST_IP:6443", certificate-authority: $PKI/ca.crt}}]
users: [{name: test, user: $2}]
YAML
}

# The components share the administrator's identity.
write_credentials() {
  local signed=(-CA "$PKI/ca.crt" -CAkey "$PKI/ca.key" -addext basicConstraints=CA:FALSE)
  mkdir -m 700 "$PKI"
  certificate ca /CN=test-cluster
  certificate server /CN=server "${signed[@]}" \
    -addext "subjectAltName=IP:127.0.0.1,IP:$HOST_IP,IP:${HOST_IP}1,IP:${HOST_IP}2,IP:10.96.0.1"
  certificate admin /O=system:masters/CN=admin "${signed[@]}" -addext extendedKeyUsage=clientAuth
  openssl ecparam -name prime256v1 -genkey -noout -out "$PKI/tokens.key"
  kubeconfig oz-runs "{client-certificate: $PKI/admin.crt, client-key: $PKI/admin.key}" >"$ADMIN_KUBECONFIG"
}

make_network() {
  ip link add nodes address 02:00:00:00:00:01 type bridge
  ip address add "$HOST_IP/24" dev nodes
  ip link set nodes up
  iptables -P FORWARD ACCEPT
  # In place of kube-proxy, for the one service that pods need.
  iptables -t nat -A PREROUTING -d 10.96.0.1 -p tcp --dport 443 -j DNAT --to-destination "$HOST_IP:6443"
  # The nodes' door to the registry, which is on this namespace's loopback.
  REGISTRY_HTTP_ADDR=$HOST_IP:5000 start docker-registry serve "$RIG/registry.yml"
}

# Like the real one, it reaps orphans and ends at SIGTERM.
push_pause_image() {
  local command='["/busybox", "sh", "-c", "trap exit TERM; while :; do /busybox sleep 9999999 & wait; done"]'
  tar -C "$(dirname "$BUSYBOX")" -ch busybox | docker import -c 'USER 65535' -c "ENTRYPOINT $command" - "$REGISTRY/pause:1"
  docker push "$REGISTRY/pause:1"
}

start_control_plane() {
  start etcd --data-dir "$RIG/etcd" --unsafe-no-fsync \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  cat >"$RIG/start-api-server" <<SCRIPT
#!/bin/sh
kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address $HOST_IP --service-cluster-ip-range 10.96.0.0/24 \\
  --tls-cert-file $PKI/server.crt --tls-private-key-file $PKI/server.key --client-ca-file $PKI/ca.crt \\
  --authorization-mode RBAC --service-account-issuer test-cluster \\
  --service-account-key-file $PKI/tokens.key --service-account-signing-key-file $PKI/tokens.key \\
  --kubelet-preferred-address-types InternalIP --kubelet-certificate-authority $PKI/ca.crt \\
  --kubelet-client-certificate $PKI/admin.crt --kubelet-client-key $PKI/admin.key \\
  </dev/null >>$RIG/kube-apiserver.log 2>&1 &
echo \$! >$RIG/api-server.pid
SCRIPT
  chmod +x "$RIG/start-api-server"
  "$RIG/start-api-server"
  wait_for 'the API server' kube get --raw /readyz

  local common=(--kubeconfig "$ADMIN_KUBECONFIG" --leader-elect=false --secure-port 0)
  start kube-scheduler "${common[@]}"
  start kube-controller-manager "${common[@]}" --root-ca-file "$PKI/ca.crt" \
    --service-account-private-key-file "$PKI/tokens.key" --flex-volume-plugin-dir "$RIG/volume-plugins" \
    --node-monitor-grace-period 30s --node-monitor-period 2s
}

# Ending the process in RIG/node-N.pid ends all that runs on the node, as a power cut does.
start_node() {
  ip netns add "node-$1"
  ip link add "node-$1" master nodes up type veth peer name eth0 netns "node-$1"
  ip route add "10.244.$1.0/24" via "$HOST_IP$1"
  nsenter --net="/run/netns/node-$1" unshare --mount --propagation private --uts --pid --fork --kill-child --mount-proc \
    test/e2e/kubernetes/node.sh "$1" </dev/null >"$RIG/node-$1.log" 2>&1 &
  echo $! >"$RIG/node-$1.pid"
}

takes_pods() {
  [[ $(kube get node "node-$1" -o 'jsonpath={.status.conditions[?(@.type=="Ready")].status}{.spec.taints}') == True ]]
}

# In place of a provisioner. Both nodes see these folders.
static_volumes() {
  local number
  for number in $(seq 60); do
    mkdir -p "$RIG/volumes/$number"
    cat <<YAML
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: volume-$number}
spec: {capacity: {storage: 100Gi}, accessModes: [ReadWriteOnce], hostPath: {path: $RIG/volumes/$number}}
YAML
  done
}

write_credentials
make_network
push_pause_image >/dev/null
start_control_plane
for node in "${NODES[@]}"; do start_node "$node"; done
static_volumes | kube create -f - >/dev/null
kube apply -f deploy/kubernetes/namespaces.yaml -f deploy/kubernetes/rbac.yaml >/dev/null
kubeconfig oz-runs "{token: $(kube -n oz-runtime create token oz-runtime --duration 24h)}" >"$KUBECONFIG"
for node in "${NODES[@]}"; do wait_for "node-$node" takes_pods "$node"; done
wait_for 'the default service account' kube get serviceaccount default
