worker_id: build-farm
cleanup: false
max_concurrent_tasks: 6
idle_on_complete: 10m
collect_task_logs: false
backend:
  docker:
    image_pull_policy: IfNotPresent
    sidecar_image: mirror.example/agent:approved
    volumes:
      - /srv/cache:/cache
      - /etc/ssl/corp:/etc/ssl/corp:ro
    environment:
      - name: NODE_VERSION
        value: 20.10
      - name: EMPTY
        value: ''
      - name: FROM_HOST
        value:
      - name: NPM_TOKEN
        value: written-in-the-file
