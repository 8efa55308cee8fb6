# What every pod of a run starts from. See docs/kubernetes.md.
spec:
  nodeSelector:
    kubernetes.io/os: linux
  # tolerations: [{ key: agents, operator: Exists }]
  # imagePullSecrets: [{ name: registry }]
  # runtimeClassName: gvisor
