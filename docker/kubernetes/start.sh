#!/bin/sh
# Starts a pod's command. The pod's first process is its init, so signal.sh needs to be told the command's id.
# Kubernetes merges the two streams anyway, and only one pipe keeps their order.
echo $$ >/dev/shm/.pid
exec "$@" 2>&1
