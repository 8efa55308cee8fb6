apiVersion: v1
kind: Namespace
metadata:
  name: oz-runtime
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Whoever may make pods in a namespace can read its secrets and volumes, so runs have one of their own.
apiVersion: v1
kind: Namespace
metadata:
  name: oz-runs
  labels:
    # Warp's entrypoint installs packages as root, which `restricted` forbids.
    pod-security.kubernetes.io/enforce: baseline
