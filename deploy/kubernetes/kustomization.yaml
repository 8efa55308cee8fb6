# kubectl apply -k deploy/kubernetes. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespaces.yaml
  - rbac.yaml
  - runtime.yaml
  - network.yaml
images:
  # Build the Dockerfile, push the image where your nodes can pull it, and name it here.
  - name: oz-runtime
    newName: oz-runtime
    newTag: latest
configMapGenerator:
  - name: oz-runtime
    namespace: oz-runtime
    files:
      - settings.yaml
      - pod-template.yaml
