#!/bin/sh
# Creates the namespace once the server is up. Workers register their own search attributes.
set -eu
namespace="${TEMPORAL_NAMESPACE:-default}"

for _ in $(seq 60); do
  temporal operator namespace describe --namespace "$namespace" >/dev/null 2>&1 && exit 0
  temporal operator namespace create --namespace "$namespace" --retention 720h || true
  sleep 2
done
echo "Temporal at $TEMPORAL_ADDRESS did not come up." >&2
exit 1
