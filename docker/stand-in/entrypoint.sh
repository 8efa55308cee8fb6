#!/bin/sh
# Stands in for the entrypoint of Warp's /agent sidecar.
exec "${0%/*}/opt/warpdotdev/oz-stable/oz" "$@"
