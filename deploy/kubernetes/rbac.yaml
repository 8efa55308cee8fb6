apiVersion: v1
kind: ServiceAccount
metadata:
  name: oz-runtime
  namespace: oz-runtime
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oz-runtime
  namespace: oz-runs
rules:
  - apiGroups: ['']
    resources: [pods]
    verbs: [create, get, list, watch, patch, delete]
  # A WebSocket is opened with `get`, and from Kubernetes 1.35 needs `create` too.
  - apiGroups: ['']
    resources: [pods/attach, pods/exec]
    verbs: [get, create]
  - apiGroups: ['']
    resources: [pods/log]
    verbs: [get]
  # The ledger of launches, and the hooks of runs under a contract.
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [create, get, list, update, delete]
  # The workspaces of runs under a contract.
  - apiGroups: ['']
    resources: [persistentvolumeclaims]
    verbs: [create, list, delete]
  # An eviction for disk_quota may show nowhere else.
  - apiGroups: ['']
    resources: [events]
    verbs: [list]
  # The default of max_runs.
  - apiGroups: ['']
    resources: [resourcequotas]
    verbs: [list]
  # deny_network.
  - apiGroups: ['']
    resources: [services]
    verbs: [create, get, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create, list, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: oz-runtime
  namespace: oz-runs
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oz-runtime
subjects:
  - kind: ServiceAccount
    name: oz-runtime
    namespace: oz-runtime
