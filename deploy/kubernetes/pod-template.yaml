# What every pod of a run starts from. See docs/kubernetes.md.
metadata:
  # An agent cannot be moved, so an autoscaler must not evict it to pack nodes more tightly.
  annotations:
    cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'
    karpenter.sh/do-not-disrupt: 'true'
spec:
  nodeSelector:
    kubernetes.io/os: linux
  # tolerations: [{ key: agents, operator: Exists }]
  # imagePullSecrets: [{ name: registry }]
  # runtimeClassName: gvisor
