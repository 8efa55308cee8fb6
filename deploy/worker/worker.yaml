# For Warp's oz-agent-worker, with this folder at /opt/oz:
#
#   oz-agent-worker --config-file /opt/oz/worker.yaml --worker-id NAME
#
# The scripts inherit OZ_DISPATCH_URL, OZ_CANCEL_URL and OZ_DISPATCH_TOKEN_FILE from the worker's environment.
# The worker kills only the shell that it started, so without exec a cancelled dispatch would go on retrying.
backend:
  command:
    dispatch_command: exec sh /opt/oz/dispatch.sh
    cancel_command: exec sh /opt/oz/cancel.sh
    dispatch_timeout: 60s
