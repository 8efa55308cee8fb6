#!/bin/sh
# Claims a silent sandbox so that it can never launch, and prints who holds the claim: "void", or an execution's tag.
claim=${__oz_tmp:-/dev/shm}/.claim
(set -C && echo void >"$claim") 2>/dev/null
read -r holder <"$claim" && echo "$holder"
