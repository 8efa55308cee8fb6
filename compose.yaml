# docker compose up -d                    the runtime, on 127.0.0.1:8080
# docker compose --profile worker up -d   and Warp's worker, which needs WARP_API_KEY
#
# docs/deploy.md lists the variables. Set them in the environment, or in .env beside this file.
name: oz-runtime

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  logging: { driver: local }

services:
  runtime:
    <<: *service
    image: oz-runtime:local
    pull_policy: never
    build:
      context: .
      args: [BASE_IMAGE]
    # Root lasts only until the entrypoint has joined the socket's group. The server is uid 10001, with no capabilities.
    user: '0:0'
    # DAC_OVERRIDE is for `docker compose exec runtime cat /data/token`.
    cap_add: [SETUID, SETGID, DAC_OVERRIDE]
    # SELinux would otherwise refuse the socket.
    security_opt: ['no-new-privileges:true', 'label=disable']
    read_only: true
    tmpfs: [/tmp]
    depends_on: [firewall]
    ports: ['127.0.0.1:${OZ_PORT:-8080}:8080']
    environment:
      OZ_RUNTIME_CONFIG: /etc/oz-runtime/settings.yaml
      DOCKER_CONFIG: /etc/oz-runtime/docker
      OZ_FIREWALL_SOCKET: /run/oz-firewall/socket
      OZ_WORKER_TOKEN_FILE: /run/oz-worker/token
      # An engine upgrade can replace the socket, and only a restart of this container mounts the new one.
      OZ_RUNTIME_ENGINE_OUTAGE_EXIT: ${OZ_RUNTIME_ENGINE_OUTAGE_EXIT:-1m}
      # The proxy of deny_network needs only Node, which this image has.
      OZ_RUNTIME_PROXY_IMAGE: ${OZ_RUNTIME_PROXY_IMAGE:-oz-runtime:local}
      # These are passed on if they are set.
      OZ_RUNTIME_TOKEN:
      OZ_RUNTIME_READ_TOKEN:
      OZ_RUNTIME_DISPATCH_TOKEN:
      OZ_RUNTIME_MAX_RUNS:
      OZ_RUNTIME_STANDBYS:
      OZ_RUNTIME_PULL_POLICY:
      OZ_RUNTIME_MEMORY:
      OZ_RUNTIME_CPUS:
      OZ_RUNTIME_RUN_TIMEOUT:
      OZ_RUNTIME_CANCEL_GRACE:
      OZ_RUNTIME_RETENTION:
      OZ_RUNTIME_BLOCKED_RANGES:
      OZ_RUNTIME_LOG_LEVEL:
      HTTP_PROXY:
      HTTPS_PROXY:
      NO_PROXY:
    volumes:
      - data:/data
      - firewall:/run/oz-firewall
      - worker-token:/run/oz-worker
      - ${OZ_REGISTRY_CONFIG:-registry-config}:/etc/oz-runtime/docker:ro
      # A mistyped path is an error, and not a new empty folder.
      - type: bind
        source: ${OZ_SETTINGS_FILE:-/dev/null}
        target: /etc/oz-runtime/settings.yaml
        read_only: true
        bind: { create_host_path: false }
      - type: bind
        source: ${OZ_DOCKER_SOCKET:-/var/run/docker.sock}
        # /var/run is a link to this folder. With a mount behind that link, `docker cp` fails on some engines.
        target: /run/docker.sock

  # Keeps runs away from the cloud's metadata service, and those under deny_network from all but their proxy.
  # It alone is in the host's network, and it opens no port there.
  firewall:
    <<: *service
    image: oz-runtime:local
    pull_policy: never
    entrypoint: [node, /app/dist/cli/firewall-service.js]
    user: '0:0'
    cap_add: [NET_ADMIN]
    security_opt: ['no-new-privileges:true']
    read_only: true
    network_mode: host
    healthcheck: { disable: true }
    environment:
      OZ_FIREWALL_SOCKET: /run/oz-firewall/socket
    volumes:
      - firewall:/run/oz-firewall

  worker:
    <<: *service
    profiles: [worker]
    image: ${OZ_WORKER_IMAGE:-warpdotdev/oz-agent-worker:latest}
    command: [--config-file, /opt/oz/worker.yaml, --worker-id, '${OZ_WORKER_ID:-oz-runtime}']
    user: '10001'
    # The scripts' timeouts leave orphans, which something must reap.
    init: true
    # While the runtime is being recreated, its name must not resolve to some other host in a search domain.
    dns_search: [.]
    security_opt: ['no-new-privileges:true']
    depends_on:
      runtime: { condition: service_healthy }
    environment:
      WARP_API_KEY:
      OZ_DISPATCH_URL: http://runtime:8080/oz/dispatch
      OZ_CANCEL_URL: http://runtime:8080/oz/cancel
      OZ_DISPATCH_TOKEN_FILE: /run/oz-worker/token
      HTTPS_PROXY:
      NO_PROXY:
    volumes:
      - ./deploy/worker:/opt/oz:ro,z
      - worker-token:/run/oz-worker:ro

volumes:
  data:
  firewall:
  registry-config:
  worker-token:
