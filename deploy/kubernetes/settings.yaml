# See docs/settings.md.
engine: kubernetes
kubernetes_namespace: oz-runs
kubernetes_pod_template: /etc/oz-runtime/pod-template.yaml
# A pod holds one of these turns while it waits for a node or an image.
max_launches: 64
