apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: oz-runtime
  namespace: oz-runtime
spec:
  # SQLite needs a block device, and not NFS.
  accessModes: [ReadWriteOnce]
  # Name a class if the cluster has no default one.
  # storageClassName: gp3
  resources:
    requests:
      storage: 20Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: oz-runtime
  namespace: oz-runtime
spec:
  # One server for one database. Agents go on running while it is replaced.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: oz-runtime
  template:
    metadata:
      labels:
        app.kubernetes.io/name: oz-runtime
    spec:
      serviceAccountName: oz-runtime
      # The service's links would be named OZ_RUNTIME_*, and be taken for settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: oz-runtime
          image: oz-runtime
          env:
            - { name: OZ_RUNTIME_CONFIG, value: /etc/oz-runtime/settings.yaml }
            # The volume's own folder is root's, and the server keeps its folder at mode 0700.
            - { name: OZ_RUNTIME_DATA_DIR, value: /data/oz-runtime }
            - { name: DOCKER_CONFIG, value: /etc/oz-registry }
          ports:
            - { name: http, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          # Not /readyz: while the API server is away a dispatch is queued, but one that is refused fails its task.
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            timeoutSeconds: 10
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            - { name: settings, mountPath: /etc/oz-runtime, readOnly: true }
            - { name: registry, mountPath: /etc/oz-registry, readOnly: true }
      volumes:
        - name: data
          persistentVolumeClaim: { claimName: oz-runtime }
        - name: tmp
          emptyDir: {}
        - name: settings
          configMap: { name: oz-runtime }
        - name: registry
          secret:
            secretName: registry
            optional: true
            items: [{ key: .dockerconfigjson, path: config.json }]
---
apiVersion: v1
kind: Service
metadata:
  name: oz-runtime
  namespace: oz-runtime
spec:
  selector:
    app.kubernetes.io/name: oz-runtime
  ports:
    - { name: http, port: 8080, targetPort: http }
